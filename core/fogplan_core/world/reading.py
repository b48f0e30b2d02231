"""From a world file, or the same keys in Python, to rows. A mistake is named with its place."""

import tomllib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from typing import Annotated, Any, TypeVar, get_args, get_type_hints

from annotated_types import Interval, Len, MaxLen
from pydantic import TypeAdapter, ValidationError

from fogplan_core.errors import InvalidInput
from fogplan_core.limits import MAX_ACTIONS, MAX_MISSION_LENGTH, MAX_RULES, MAX_WORLD_BYTES
from fogplan_core.world.model import Declared, World
from fogplan_core.world.names import Names, is_free, nearest, plain
from fogplan_core.world.presets import PRESETS
from fogplan_core.world.rows import Encoding, Event, Primitive, Risk, Row, Rule, Traits, said
from fogplan_core.world.validity import checked_row

Fields = TypeVar("Fields", Traits, Rule, Risk, Encoding)

_KEYS = ("base", "goal", "actions", "experiments", "encoding", "types", "colours", "tiles", "rules", "risks")
_SPELLINGS = {"colors": "colours", "color": "colour", "rule": "rules", "pick up": "pickup"}
_DEEPEST = 5
_Number = Annotated[int, Interval(ge=0, le=255)]
_Table = Annotated[dict[Annotated[str, Len(1, 80)], Any], MaxLen(MAX_RULES)]


def read_text(text: str) -> Declared:
    if len(text) > MAX_WORLD_BYTES:
        raise InvalidInput("world", f"it is longer than the limit of {MAX_WORLD_BYTES} bytes")
    try:
        # No value in a world depends on its letter case, and TOML's own words are in lower case.
        return read_world(tomllib.loads("\n".join(text.lstrip("\ufeff").lower().splitlines())))
    except tomllib.TOMLDecodeError as error:
        raise InvalidInput("world", f"it is not TOML: {error}") from None
    except RecursionError:
        raise InvalidInput("world", "its values are nested too deeply") from None


def read_world(given: Mapping[str, Any]) -> Declared:
    goal = next((value for key, value in given.items() if plain(key) == "goal"), "")
    keys = _with_keys("world", _tidied("world", given), _KEYS)
    base = _value("world.base", str, keys.get("base", "minigrid"))
    if base not in PRESETS:
        raise InvalidInput("world.base", f"{base!r} is not a preset{nearest(base, PRESETS)}")
    encoding = said(PRESETS[base].encoding) | _value("world.encoding", _Table, keys.get("encoding", {}))
    declared = Declared(
        base,
        " ".join(_value("world.goal", Annotated[str, MaxLen(MAX_MISSION_LENGTH)], goal).lower().split()),
        _value(
            "world.actions", Annotated[tuple[Primitive, ...], MaxLen(MAX_ACTIONS)], keys.get("actions", ())
        ),
        _value("world.experiments", Annotated[tuple[Event, ...], MaxLen(9)] | None, keys.get("experiments")),
        _read_encoding(encoding) if "encoding" in keys else None,
        _read_numbers("world.types", keys.get("types", {})),
        _read_numbers("world.colours", keys.get("colours", {})),
    )
    named = World.of(declared).with_registered_names()
    declared, names = named.declared, named.names
    tiles = [
        read_row(
            f'world.tiles."{tile}"',
            Traits,
            {**_value(f'world.tiles."{tile}"', _Table, traits), "tile": tile},
            names,
        )
        for tile, traits in _value("world.tiles", _Table, keys.get("tiles", {})).items()
    ]
    listed = _value("world.rules", Annotated[list[Any], MaxLen(MAX_RULES)], keys.get("rules", []))
    return _with_risks(declared, keys.get("risks", {}), names)._replace(
        # The narrower class comes first, wherever it was written.
        tiles=tuple(sorted(tiles, key=lambda row: -sum(map(bool, names.read(row.tile))))),
        rules=tuple(
            read_row(f"world.rules[{index}]", Rule, rule, names) for index, rule in enumerate(listed, 1)
        ),
    )


def read_row(place: str, kind: type[Traits | Rule], given: Any, names: Names) -> Any:
    row: Row = _fields(place, kind, given)  # type: ignore[type-var, assignment]
    with _at(place):
        return checked_row(row, names)


def _read_encoding(given: Any) -> Encoding:
    encoding = _fields("world.encoding", Encoding, given)
    channels = [channel for channel in encoding.channels if channel != "other"]
    if "type" not in channels or len(set(channels)) < len(channels):
        raise InvalidInput("world.encoding.channels", "one must be 'type', and only 'other' may come twice")
    if len(set(encoding.directions) - {""}) < 4:
        raise InvalidInput("world.encoding.directions", "each of the four must come once")
    return encoding


def _read_numbers(place: str, given: Any) -> tuple[tuple[int, str], ...]:
    named: dict[tuple[int, bool], str] = {}
    for name, numbers in _value(place, _Table, given).items():
        if not is_free(name):
            raise InvalidInput(
                f"{place}.{name}", "a name is letters and digits, and this one is not free to use"
            )
        listed = numbers if isinstance(numbers, list) else [numbers]
        for number in _value(f"{place}.{name}", Annotated[list[_Number], Len(1, 16)], listed):
            if (other := named.setdefault((number, name == "unseen"), name)) != name:
                raise InvalidInput(f"{place}.{name}", f"{number} is already the number of {other!r}")
    return tuple(sorted((number, name) for (number, _), name in named.items()))


def _with_risks(declared: Declared, given: Any, names: Names) -> Declared:
    usual = {risk.name: risk for preset in PRESETS.values() for risk in preset.risks}
    risks, without = [], []
    for key, value in _value("world.risks", Annotated[_Table, MaxLen(16)], given).items():
        name = key.replace(" ", "-")
        place = f"world.risks.{name}"
        if name not in usual and not isinstance(value, dict):
            raise InvalidInput(place, f"there is no such risk{nearest(name, usual)}")
        if value is False:
            without.append(name)
            continue
        fields = (said(usual[name]) if name in usual else {}) | (
            {} if value is True else _value(place, _Table, value)
        )
        risk = _fields(place, Risk, fields | {"name": name})
        with _at(f"{place}.tiles"):
            risks.append(risk._replace(tiles=tuple(str(names.read(tile)) for tile in risk.tiles)))
    return declared._replace(risks=tuple(risks), without_risks=tuple(without))


def _tidied(place: str, given: Any, depth: int = 0) -> Any:
    """Keys and words as the rows spell them."""
    if depth > _DEEPEST:
        raise InvalidInput(place, "it is nested too deeply")
    if isinstance(given, str):
        return _SPELLINGS.get(plain(given), plain(given))
    if isinstance(given, list | tuple):
        return [_tidied(place, item, depth + 1) for item in given]
    if not isinstance(given, Mapping):
        return given
    tidy = {_tidied(place, key): _tidied(f"{place}.{key}", value, depth + 1) for key, value in given.items()}
    if len(tidy) < len(given):
        raise InvalidInput(place, "two of its keys differ only in spelling")
    return tidy


def _with_keys(place: str, given: Any, valid: tuple[str, ...]) -> dict[str, Any]:
    keys = {key.replace(" ", "_"): value for key, value in _value(place, _Table, given).items()}
    for key in keys.keys() - set(valid):
        raise InvalidInput(f"{place}.{key}", f"there is no such key{nearest(key, valid)}")
    return keys


def _fields(place: str, kind: type[Fields], given: Any) -> Fields:
    keys, hints = _with_keys(place, given, kind._fields), _hints(kind)
    for key in set(kind._fields) - keys.keys() - kind._field_defaults.keys():
        raise InvalidInput(place, f"it needs the key {key!r}")
    return kind(**{key: _value(f"{place}.{key}", hints[key], value) for key, value in keys.items()})


@cache
def _hints(kind: type) -> dict[str, Any]:
    return get_type_hints(kind, include_extras=True)


_adapter: Any = cache(TypeAdapter)


def _value(place: str, kind: Any, given: Any) -> Any:
    try:
        return _adapter(kind).validate_python(given)
    except ValidationError as invalid:
        error = invalid.errors()[0]
        if error["type"] == "literal_error":
            word, valid = str(error["input"])[:80], list(filter(None, _words(kind)))
            problem = f"{word!r} is not one of {', '.join(valid)}{nearest(word, valid)}"
        else:
            problem = error["msg"][0].lower() + error["msg"][1:]
        raise InvalidInput(place, problem) from None


def _words(kind: Any) -> list[str]:
    return [kind] if isinstance(kind, str) else [word for part in get_args(kind) for word in _words(part)]


@contextmanager
def _at(place: str) -> Iterator[None]:
    try:
        yield
    except InvalidInput as error:
        raise InvalidInput(f"{place}.{error.field}", error.problem) from None
    except ValueError as error:
        raise InvalidInput(place, str(error)) from None
