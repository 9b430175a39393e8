"""A weight's settings, decoded into a dataclass, with faults at the user's file and line."""

from __future__ import annotations

import dataclasses
import difflib
import re
import types
import typing
from collections.abc import Mapping
from datetime import timedelta
from typing import Any, TypeVar

T = TypeVar("T")

UNREADABLE = object()
"""Stands for a nested block, or an expression that is not a constant."""


class ConfigError(Exception):
    """Refuses a config. Its message has one fault a line."""


@dataclasses.dataclass(frozen=True)
class Config:
    """The settings in a weight's block. In a test, Config({"name": value}) makes one."""

    values: Mapping[str, Any] = dataclasses.field(default_factory=dict)
    file: str = "config"
    line: int = 1
    lines: Mapping[str, int] = dataclasses.field(default_factory=dict)

    def decode(self, settings: type[T]) -> T:
        """Fill a dataclass, or raise a ConfigError that holds every fault.

        A field is a str, int, float, bool or timedelta (written like "90m"), or a list, dict or optional of
        those. One with no default is required.
        """
        if not dataclasses.is_dataclass(settings):
            raise TypeError(f"{settings.__name__} is not a dataclass")
        fields = {f.name: f for f in dataclasses.fields(settings) if f.init}
        kinds = typing.get_type_hints(settings)
        faults = [
            f"{self._place(name)}: Missing required argument; Set {name}."
            for name, f in fields.items()
            if name not in self.values and f.default is f.default_factory is dataclasses.MISSING
        ]
        converted = {}
        for name, value in self.values.items():
            if name not in fields:
                hint = "".join(f' Did you mean "{c}"?' for c in difflib.get_close_matches(name, fields, n=1))
                faults.append(f'{self._place(name)}: Unsupported argument; "{name}" is not expected.{hint}')
                continue
            try:
                converted[name] = _convert(value, kinds[name])
            except ValueError as fault:
                faults.append(str(self.error(name, str(fault))))
        if faults:
            raise ConfigError("\n".join(faults))
        return settings(**converted)

    def error(self, name: str, message: str) -> ConfigError:
        """Return an error to raise, at the line that sets name, or else at the start of the block."""
        return ConfigError(f"{self._place(name)}: Invalid {name}; {message}")

    def _place(self, name: str) -> str:
        return f"{self.file}:{self.lines.get(name, self.line)}"


def _convert(value: Any, kind: Any) -> Any:
    origin, parameters = typing.get_origin(kind), typing.get_args(kind)
    if value is UNREADABLE:
        raise ValueError("Write it as name = value, with a constant value.")
    if origin in (types.UnionType, typing.Union) and len(parameters) == 2 and types.NoneType in parameters:
        (inner,) = (p for p in parameters if p is not types.NoneType)
        return None if value is None else _convert(value, inner)
    if origin is list:
        if not isinstance(value, list):
            raise ValueError("A list is required.")
        return [_convert(item, parameters[0]) for item in value]
    if origin is dict:
        if not isinstance(value, dict):
            raise ValueError("A map is required.")
        return {key: _convert(item, parameters[1]) for key, item in value.items()}
    if kind is timedelta:
        return _duration(value)
    return _scalar(value, kind)


def _scalar(value: Any, kind: Any) -> Any:
    """Convert as HCL does: through text, so that "3" is a number and 3 a string."""
    wanted = {str: "A string", bool: "true or false", int: "A whole number", float: "A number"}
    if kind not in wanted:
        raise TypeError(f"a setting cannot be of type {kind}")
    if isinstance(value, str | int | float):
        text = str(value).lower() if isinstance(value, bool) else str(value)
        if kind is str:
            return text
        if kind is bool and text in ("true", "false"):
            return text == "true"
        if kind is int and re.fullmatch(r"-?\d+", text):
            return int(text)
        if kind is float and re.fullmatch(r"-?\d*\.?\d+([eE][-+]?\d+)?", text):
            return float(text)
    raise ValueError(f"{wanted[kind]} is required.")


_SECONDS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600, "d": 86400}
_TERM = r"(\d{1,8}(?:\.\d+)?)(ms|s|m|h|d)"


def _duration(value: Any) -> timedelta:
    if not isinstance(value, str) or not re.fullmatch(f"0|(?:{_TERM}){{1,5}}", value):
        raise ValueError('Write a duration with no sign and a unit of ms, s, m, h or d, like "90s" or "7d".')
    return timedelta(seconds=sum(float(n) * _SECONDS[unit] for n, unit in re.findall(_TERM, value)))
