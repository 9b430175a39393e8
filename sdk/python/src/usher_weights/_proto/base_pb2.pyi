from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Block(_message.Message):
    __slots__ = ["body", "file", "line", "settings"]
    BODY_FIELD_NUMBER: _ClassVar[int]
    FILE_FIELD_NUMBER: _ClassVar[int]
    LINE_FIELD_NUMBER: _ClassVar[int]
    SETTINGS_FIELD_NUMBER: _ClassVar[int]
    body: bytes
    file: str
    line: int
    settings: _containers.RepeatedCompositeFieldContainer[Setting]
    def __init__(self, file: _Optional[str] = ..., line: _Optional[int] = ..., body: _Optional[bytes] = ..., settings: _Optional[_Iterable[_Union[Setting, _Mapping]]] = ...) -> None: ...

class Setting(_message.Message):
    __slots__ = ["json", "line", "name"]
    JSON_FIELD_NUMBER: _ClassVar[int]
    LINE_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    json: str
    line: int
    name: str
    def __init__(self, name: _Optional[str] = ..., line: _Optional[int] = ..., json: _Optional[str] = ...) -> None: ...
