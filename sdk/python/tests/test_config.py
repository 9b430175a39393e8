from dataclasses import dataclass, field
from datetime import timedelta

import pytest

from usher_weights import Config, ConfigError


@dataclass
class Settings:
    key: str
    ramp: timedelta = timedelta(hours=1)
    limit: int | None = None
    strict: bool = False
    factors: dict[str, float] = field(default_factory=dict)
    teams: list[str] = field(default_factory=list)


def test_values_are_converted_and_defaults_kept():
    assert Config({"key": 7}).decode(Settings) == Settings(key="7")
    values = {"key": "k", "ramp": "1h30m", "limit": "3", "strict": True, "factors": {"a": 1}, "teams": ["x"]}
    assert Config(values).decode(Settings) == Settings("k", timedelta(minutes=90), 3, True, {"a": 1.0}, ["x"])


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("ramp", 60),
        ("ramp", "1w"),
        ("ramp", "-1s"),
        ("limit", 1.5),
        ("limit", True),
        ("strict", "yes"),
        ("factors", {"a": "nan"}),
        ("factors", [1]),
        ("teams", "x"),
        ("key", None),
    ],
)
def test_bad_values_are_refused_at_their_line(name, value):
    config = Config({"key": "k", name: value}, file="server.hcl", line=10, lines={name: 12})
    with pytest.raises(ConfigError, match=rf"^server.hcl:12: Invalid {name}; "):
        config.decode(Settings)


def test_every_fault_is_reported_at_once():
    config = Config({"rmap": "1h", "limit": "x"}, file="f", line=10, lines={"rmap": 11, "limit": 12})
    with pytest.raises(ConfigError) as refusal:
        config.decode(Settings)
    assert str(refusal.value).splitlines() == [
        "f:10: Missing required argument; Set key.",
        'f:11: Unsupported argument; "rmap" is not expected. Did you mean "ramp"?',
        "f:12: Invalid limit; A whole number is required.",
    ]
