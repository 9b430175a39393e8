from . import base_pb2 as _base_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor
SCOPE_JOB: Scope
SCOPE_RUN_TIME: Scope
SCOPE_TENANT: Scope
SCOPE_UNSPECIFIED: Scope

class Answer(_message.Message):
    __slots__ = ["ask_again_ms", "error", "points", "reason"]
    ASK_AGAIN_MS_FIELD_NUMBER: _ClassVar[int]
    ERROR_FIELD_NUMBER: _ClassVar[int]
    POINTS_FIELD_NUMBER: _ClassVar[int]
    REASON_FIELD_NUMBER: _ClassVar[int]
    ask_again_ms: int
    error: str
    points: _containers.RepeatedScalarFieldContainer[float]
    reason: str
    def __init__(self, points: _Optional[_Iterable[float]] = ..., reason: _Optional[str] = ..., ask_again_ms: _Optional[int] = ..., error: _Optional[str] = ...) -> None: ...

class ConfigureRequest(_message.Message):
    __slots__ = ["config"]
    CONFIG_FIELD_NUMBER: _ClassVar[int]
    config: _base_pb2.Block
    def __init__(self, config: _Optional[_Union[_base_pb2.Block, _Mapping]] = ...) -> None: ...

class ConfigureResponse(_message.Message):
    __slots__ = ["follows_expected_run_time", "ignores_meta", "scope", "version"]
    FOLLOWS_EXPECTED_RUN_TIME_FIELD_NUMBER: _ClassVar[int]
    IGNORES_META_FIELD_NUMBER: _ClassVar[int]
    SCOPE_FIELD_NUMBER: _ClassVar[int]
    VERSION_FIELD_NUMBER: _ClassVar[int]
    follows_expected_run_time: bool
    ignores_meta: bool
    scope: Scope
    version: str
    def __init__(self, scope: _Optional[_Union[Scope, str]] = ..., version: _Optional[str] = ..., ignores_meta: bool = ..., follows_expected_run_time: bool = ...) -> None: ...

class Instant(_message.Message):
    __slots__ = ["queue_ms", "wall_ms"]
    QUEUE_MS_FIELD_NUMBER: _ClassVar[int]
    WALL_MS_FIELD_NUMBER: _ClassVar[int]
    queue_ms: int
    wall_ms: int
    def __init__(self, queue_ms: _Optional[int] = ..., wall_ms: _Optional[int] = ...) -> None: ...

class Job(_message.Message):
    __slots__ = ["count", "cpu_mhz", "expected_run_time_ms", "id", "memory_mb", "meta", "namespace", "priority", "resources", "size", "tenant", "time_limit_ms", "waited_ms"]
    class MetaEntry(_message.Message):
        __slots__ = ["key", "value"]
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    class ResourcesEntry(_message.Message):
        __slots__ = ["key", "value"]
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: int
        def __init__(self, key: _Optional[str] = ..., value: _Optional[int] = ...) -> None: ...
    COUNT_FIELD_NUMBER: _ClassVar[int]
    CPU_MHZ_FIELD_NUMBER: _ClassVar[int]
    EXPECTED_RUN_TIME_MS_FIELD_NUMBER: _ClassVar[int]
    ID_FIELD_NUMBER: _ClassVar[int]
    MEMORY_MB_FIELD_NUMBER: _ClassVar[int]
    META_FIELD_NUMBER: _ClassVar[int]
    NAMESPACE_FIELD_NUMBER: _ClassVar[int]
    PRIORITY_FIELD_NUMBER: _ClassVar[int]
    RESOURCES_FIELD_NUMBER: _ClassVar[int]
    SIZE_FIELD_NUMBER: _ClassVar[int]
    TENANT_FIELD_NUMBER: _ClassVar[int]
    TIME_LIMIT_MS_FIELD_NUMBER: _ClassVar[int]
    WAITED_MS_FIELD_NUMBER: _ClassVar[int]
    count: int
    cpu_mhz: int
    expected_run_time_ms: int
    id: str
    memory_mb: int
    meta: _containers.ScalarMap[str, str]
    namespace: str
    priority: int
    resources: _containers.ScalarMap[str, int]
    size: int
    tenant: str
    time_limit_ms: int
    waited_ms: int
    def __init__(self, id: _Optional[str] = ..., namespace: _Optional[str] = ..., tenant: _Optional[str] = ..., meta: _Optional[_Mapping[str, str]] = ..., priority: _Optional[int] = ..., size: _Optional[int] = ..., count: _Optional[int] = ..., time_limit_ms: _Optional[int] = ..., waited_ms: _Optional[int] = ..., expected_run_time_ms: _Optional[int] = ..., cpu_mhz: _Optional[int] = ..., memory_mb: _Optional[int] = ..., resources: _Optional[_Mapping[str, int]] = ...) -> None: ...

class ScoreJobsRequest(_message.Message):
    __slots__ = ["instant", "jobs"]
    INSTANT_FIELD_NUMBER: _ClassVar[int]
    JOBS_FIELD_NUMBER: _ClassVar[int]
    instant: Instant
    jobs: _containers.RepeatedCompositeFieldContainer[Job]
    def __init__(self, instant: _Optional[_Union[Instant, _Mapping]] = ..., jobs: _Optional[_Iterable[_Union[Job, _Mapping]]] = ...) -> None: ...

class ScoreResponse(_message.Message):
    __slots__ = ["answers"]
    ANSWERS_FIELD_NUMBER: _ClassVar[int]
    answers: _containers.RepeatedCompositeFieldContainer[Answer]
    def __init__(self, answers: _Optional[_Iterable[_Union[Answer, _Mapping]]] = ...) -> None: ...

class ScoreTenantsRequest(_message.Message):
    __slots__ = ["instant", "tenants"]
    INSTANT_FIELD_NUMBER: _ClassVar[int]
    TENANTS_FIELD_NUMBER: _ClassVar[int]
    instant: Instant
    tenants: _containers.RepeatedCompositeFieldContainer[Tenant]
    def __init__(self, instant: _Optional[_Union[Instant, _Mapping]] = ..., tenants: _Optional[_Iterable[_Union[Tenant, _Mapping]]] = ...) -> None: ...

class Tenant(_message.Message):
    __slots__ = ["budget", "budget_left", "guarantee", "max_priority", "max_queued", "max_running", "name", "path", "quota", "shares"]
    class BudgetEntry(_message.Message):
        __slots__ = ["key", "value"]
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: float
        def __init__(self, key: _Optional[str] = ..., value: _Optional[float] = ...) -> None: ...
    class BudgetLeftEntry(_message.Message):
        __slots__ = ["key", "value"]
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: float
        def __init__(self, key: _Optional[str] = ..., value: _Optional[float] = ...) -> None: ...
    class GuaranteeEntry(_message.Message):
        __slots__ = ["key", "value"]
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: float
        def __init__(self, key: _Optional[str] = ..., value: _Optional[float] = ...) -> None: ...
    class QuotaEntry(_message.Message):
        __slots__ = ["key", "value"]
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: float
        def __init__(self, key: _Optional[str] = ..., value: _Optional[float] = ...) -> None: ...
    BUDGET_FIELD_NUMBER: _ClassVar[int]
    BUDGET_LEFT_FIELD_NUMBER: _ClassVar[int]
    GUARANTEE_FIELD_NUMBER: _ClassVar[int]
    MAX_PRIORITY_FIELD_NUMBER: _ClassVar[int]
    MAX_QUEUED_FIELD_NUMBER: _ClassVar[int]
    MAX_RUNNING_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    PATH_FIELD_NUMBER: _ClassVar[int]
    QUOTA_FIELD_NUMBER: _ClassVar[int]
    SHARES_FIELD_NUMBER: _ClassVar[int]
    budget: _containers.ScalarMap[str, float]
    budget_left: _containers.ScalarMap[str, float]
    guarantee: _containers.ScalarMap[str, float]
    max_priority: int
    max_queued: int
    max_running: int
    name: str
    path: _containers.RepeatedScalarFieldContainer[str]
    quota: _containers.ScalarMap[str, float]
    shares: float
    def __init__(self, name: _Optional[str] = ..., path: _Optional[_Iterable[str]] = ..., shares: _Optional[float] = ..., max_running: _Optional[int] = ..., max_queued: _Optional[int] = ..., max_priority: _Optional[int] = ..., quota: _Optional[_Mapping[str, float]] = ..., guarantee: _Optional[_Mapping[str, float]] = ..., budget: _Optional[_Mapping[str, float]] = ..., budget_left: _Optional[_Mapping[str, float]] = ...) -> None: ...

class Scope(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = []
