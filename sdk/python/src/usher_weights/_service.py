"""The Weight service: translates between the wire and a plugin's functions."""

from __future__ import annotations

import dataclasses
import json
import traceback
from collections.abc import Callable, Iterable
from datetime import datetime, timedelta, timezone
from typing import TypeVar

from ._config import UNREADABLE, Config
from ._proto import weights_pb2 as pb
from ._weights import Answer, Configurable, Flat, Instant, Job, PerJob, PerRunTime, PerTenant, Tenant, Weight

T = TypeVar("T")

_EPOCH = datetime.fromtimestamp(0, timezone.utc)
_MILLISECOND = timedelta(milliseconds=1)
_SCOPES = ((PerJob, pb.SCOPE_JOB), (PerTenant, pb.SCOPE_TENANT), (PerRunTime, pb.SCOPE_RUN_TIME))


@dataclasses.dataclass
class _NoSettings:
    pass


class Service:
    """Answers usher's calls. It is not safe for concurrent use."""

    def __init__(self, weight: Weight, version: str) -> None:
        self._weight = weight
        self._version = version
        self._configured: PerJob | PerTenant | PerRunTime | None = None

    def configure(self, request: pb.ConfigureRequest) -> pb.ConfigureResponse:
        block = request.config
        config = Config(
            values={s.name: json.loads(s.json) if s.json else UNREADABLE for s in block.settings},
            file=block.file,
            line=max(block.line, 1),
            lines={s.name: s.line for s in block.settings},
        )
        self._configured = _resolve(self._weight, config)
        scope = next(scope for form, scope in _SCOPES if isinstance(self._configured, form))
        return pb.ConfigureResponse(scope=scope, version=self._version, follows_expected_run_time=True)

    def score_jobs(self, request: pb.ScoreJobsRequest) -> pb.ScoreResponse:
        if not isinstance(self._configured, PerJob):
            raise TypeError("this weight does not score jobs")
        return _answer_all(self._configured.score, request.instant, map(_job, request.jobs))

    def score_tenants(self, request: pb.ScoreTenantsRequest) -> pb.ScoreResponse:
        if not isinstance(self._configured, PerTenant | PerRunTime):
            raise TypeError("this weight does not score tenants")
        return _answer_all(self._configured.score, request.instant, map(_tenant, request.tenants))


def _resolve(weight: Weight, config: Config) -> PerJob | PerTenant | PerRunTime:
    if isinstance(weight, Configurable):
        return _resolve(weight.configure(config), Config())
    config.decode(_NoSettings)
    if isinstance(weight, Flat):
        flat = weight.score
        return PerJob(lambda _, job: Answer([(0, flat(job))]))
    if isinstance(weight, PerJob | PerTenant | PerRunTime):
        return weight
    forms = "Flat, PerJob, PerTenant, PerRunTime or Configurable"
    raise TypeError(f"a weight is a {forms}, not {type(weight).__name__}")


def _job(job: pb.Job) -> Job:
    return Job(
        id=job.id,
        namespace=job.namespace,
        tenant=job.tenant,
        meta=dict(job.meta),
        priority=job.priority,
        size=job.size,
        count=job.count,
        time_limit=job.time_limit_ms * _MILLISECOND or None,
        waited=job.waited_ms * _MILLISECOND,
        expected_run_time=job.expected_run_time_ms * _MILLISECOND or None,
        cpu=job.cpu_mhz,
        memory_mb=job.memory_mb,
        resources=dict(job.resources),
    )


def _tenant(tenant: pb.Tenant) -> Tenant:
    return Tenant(
        name=tenant.name,
        path=tuple(tenant.path) or (tenant.name,),
        shares=tenant.shares or 1,
        max_running=tenant.max_running,
        max_queued=tenant.max_queued,
        max_priority=tenant.max_priority,
        quota=dict(tenant.quota),
        guarantee=dict(tenant.guarantee),
        budget=dict(tenant.budget),
        budget_left=dict(tenant.budget_left),
    )


def _answer_all(
    score: Callable[[Instant, T], Answer], at: pb.Instant, items: Iterable[T]
) -> pb.ScoreResponse:
    """Turn an exception into an error for the one job that caused it, so that the rest keep their scores."""
    now = Instant(queue=_EPOCH + at.queue_ms * _MILLISECOND, wall=_EPOCH + at.wall_ms * _MILLISECOND)
    answers, logged = [], False
    for item in items:
        try:
            answers.append(_encode(score(now, item)))
        except Exception as fault:
            answers.append(pb.Answer(error=describe(fault)))
            if not logged:
                traceback.print_exc()
                logged = True
    return pb.ScoreResponse(answers=answers)


def _encode(answer: Answer) -> pb.Answer:
    return pb.Answer(
        points=[value for x, y in answer.curve for value in (x, y)],
        reason=answer.reason,
        ask_again_ms=max(answer.ask_again // _MILLISECOND, 1) if answer.ask_again else 0,
        error=answer.error,
    )


def describe(fault: Exception) -> str:
    """Word an exception that the plugin did not mean to raise."""
    return f"uncaught {type(fault).__name__}: {fault}"
