"""What a weight sees, what it answers, and its five forms."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from ._config import Config


@dataclass(slots=True)
class Job:
    """What a weight sees of a waiting job."""

    id: str = ""
    namespace: str = "default"
    tenant: str = "default"
    meta: Mapping[str, str] = field(default_factory=dict)
    priority: int = 50
    size: int = 0
    """The price of all of the job's allocations: cpu, plus memory_mb, plus what its resources cost."""
    count: int = 1
    """The number of allocations."""
    time_limit: timedelta | None = None
    waited: timedelta = timedelta()
    """Time spent eligible so far: not held, not waiting on another job."""
    expected_run_time: timedelta | None = None
    """Learned from like jobs, and the time limit until one has run. usher asks again when it changes."""
    cpu: int = 0
    """In MHz, over all allocations. Whole cores count at the fastest node's speed."""
    memory_mb: int = 0
    resources: Mapping[str, int] = field(default_factory=dict)
    """The sums of the rest by name, such as "gpu", "cores" or a licence."""


@dataclass(slots=True)
class Tenant:
    """What a weight sees of a tenant, at any level of the tree. Two are equal if their names are."""

    name: str
    path: Sequence[str] = field(default=(), compare=False)
    """The names from the top of the tree down to its own."""
    shares: float = field(default=1, compare=False)
    max_running: int = field(default=0, compare=False)
    """A limit of 0 is no limit."""
    max_queued: int = field(default=0, compare=False)
    max_priority: int = field(default=0, compare=False)
    quota: Mapping[str, float] = field(default_factory=dict, compare=False)
    """Its own, by resource: "cores", "memory" in MB, "gpu", or another that the queue names."""
    guarantee: Mapping[str, float] = field(default_factory=dict, compare=False)
    budget: Mapping[str, float] = field(default_factory=dict, compare=False)
    """The hours of "cores" and "gpu" that its own budget gives for each period, grants aside."""
    budget_left: Mapping[str, float] = field(default_factory=dict, compare=False)
    """The hours it may still commit, under its budget and those above. usher asks again when they change."""


@dataclass(frozen=True, slots=True)
class Instant:
    """When a request is made, in UTC. Use it and not the clock: a replay asks about other times."""

    queue: datetime
    """Never runs backwards, and may drift from wall."""
    wall: datetime


@dataclass(slots=True)
class Answer:
    """A weight's verdict on one job or tenant."""

    curve: Sequence[tuple[float, float]] = ()
    """Up to 64 (x, factor) corners whose x never descends. It is flat before the first and after the last."""
    reason: str = ""
    """One line, shown beside the factor."""
    ask_again: timedelta | None = None
    """Has usher ask again this long after the request's instant, but no sooner than a second."""
    error: str = ""
    """Says that there is no curve to give. An earlier one stays in force, or else the least favourable."""


@dataclass(frozen=True)
class Flat:
    """Gives a job a factor that holds for as long as it waits."""

    score: Callable[[Job], float]


@dataclass(frozen=True)
class PerJob:
    """Gives a job a curve whose x is seconds after the instant. usher asks whenever it becomes eligible."""

    score: Callable[[Instant, Job], Answer]


@dataclass(frozen=True)
class PerTenant:
    """Gives a tenant's jobs a curve whose x is its share of all usage. usher asks when it first appears."""

    score: Callable[[Instant, Tenant], Answer]


@dataclass(frozen=True)
class PerRunTime:
    """Gives a tenant's jobs a curve whose x is a job's expected seconds. With none, it takes the last."""

    score: Callable[[Instant, Tenant], Answer]


@dataclass(frozen=True)
class Configurable:
    """Builds a weight from its block. It is also called only to check a config, so it must change nothing."""

    configure: Callable[[Config], Weight]


Weight = Flat | PerJob | PerTenant | PerRunTime | Configurable
