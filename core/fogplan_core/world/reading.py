"""From a world file, or the same keys in Python, to rows. A mistake is named with its place."""

import re
import tomllib
import unicodedata
from collections.abc import Iterator, Mapping, Set
from contextlib import contextmanager
from functools import cache, partial
from typing import Annotated, Any, Literal, TypeVar, get_args, get_type_hints

from annotated_types import Interval, Len, MaxLen, MinLen
from pydantic import TypeAdapter, ValidationError

from fogplan_core.errors import InvalidInput
from fogplan_core.limits import (
    MAX_ACTIONS,
    MAX_COUNTERS,
    MAX_MISSION_LENGTH,
    MAX_RULES,
    MAX_STEP,
    MAX_WORLD_BYTES,
)
from fogplan_core.world.declared import Declared, NameTables, Resolved, with_registered_names
from fogplan_core.world.encoding import check_encoding
from fogplan_core.world.names import Names, is_free, mission_text, nearest, plain
from fogplan_core.world.presets import PRESET_FILES, PRESET_NAMES, PRESETS
from fogplan_core.world.rows import (
    COUNTER_KEYS,
    Amounts,
    Counter,
    Encoding,
    Event,
    Name,
    Objective,
    Reward,
    Risk,
    Row,
    Rule,
    Traits,
    non_default_fields,
)
from fogplan_core.world.validity import check_world, checked_row, not_one_of

Fields = TypeVar("Fields", Traits, Rule, Risk, Counter, Encoding)

# The keys whose value is one word or number.
_SETTINGS = {
    "objective": Objective,
    "max_steps": Annotated[int, Interval(ge=1, le=MAX_STEP)],
    "step_reward": Reward,
    "action_noise": Annotated[float, Interval(ge=0, lt=1)],
    "noise_action": Name,
    "observe": Literal[tuple(PRESET_FILES)],
}
_TABLES = "encoding", "types", "colours", "counters", "tiles", "rules", "risks", "words"
_KEYS = "base", "goal", "actions", "experiments", *_SETTINGS, *_TABLES
_SPELLINGS = {"colors": "colours", "color": "colour", "pick up": "pickup"}
_ORDERED = (
    "peak",
    "actions",
    "rules",
    "rule",
    "channels",
    "directions",
    "agent",
    "shape",
    "at",
    "linked",
    "offset",
)
_SHAPES = {
    "dict_type": "expected a table, as in { key = value }",
    "list_type": "expected a list; in a file, begin each with [[rules]]",
    "tuple_type": "expected a list, in square brackets",
    "missing": "the list is too short",
}
_DEEPEST = 5
# Text with a digit and no letter is a number in quotes, in which a hyphen is a sign and not a space.
_NUMERAL = re.compile(r"[\W_]*\d[\W\d_]*(e[-+]?\d+)?")
_MINUS_SIGNS = str.maketrans(dict.fromkeys("\N{MINUS SIGN}\N{EN DASH}\N{HYPHEN}", "-"))
_Number = Annotated[int, Interval(ge=0, le=255)]
_Sentence = Annotated[str, MaxLen(MAX_MISSION_LENGTH)]
_Table = Annotated[dict[Annotated[str, Len(1, 80)], Any], MaxLen(MAX_RULES)]


def read_text(text: str, registered: NameTables | None = None) -> Declared:
    if len(text) > MAX_WORLD_BYTES:
        raise InvalidInput("world", f"it is longer than the limit of {MAX_WORLD_BYTES} bytes")
    # No value in a world depends on its letter case, and TOML's own words are in lower case.
    lines = re.split(r"\r\n?|\n", unicodedata.normalize("NFKC", text).lstrip("\ufeff").lower())
    try:
        return read_world(tomllib.loads("\n".join(lines)), registered)
    except tomllib.TOMLDecodeError as error:
        found = re.search(r"at line (\d+), column \d+\)$", str(error))
        shown = f": {lines[int(found[1]) - 1][:80]!r}" if found else ""
        raise InvalidInput("world", f"it is not TOML: {error}{shown}") from None
    except RecursionError:
        raise InvalidInput("world", "its values are nested too deeply") from None


def read_world(given: Mapping[str, Any], registered: NameTables | None = None) -> Declared:
    """Validate a world's keys. `registered` is as for `World.with_registered_names`."""
    # Missions keep their own spelling.
    goal = next((value for key, value in given.items() if plain(key) == "goal"), "")
    words: Any = next((value for key, value in given.items() if plain(key) == "words"), {})
    given = {key: value for key, value in given.items() if plain(key) != "words"}
    tidy = _tidied("world", given)
    if "rule" in tidy and "rules" not in tidy:
        tidy["rules"] = tidy.pop("rule")
    keys = _with_preset_file(_with_keys("world", tidy, _KEYS))
    base = _value("world.base", str, keys.get("base", "minigrid"))
    if base not in PRESETS:
        hint = "; World.load reads a file" if base.endswith(".toml") else nearest(base, PRESET_NAMES)
        raise InvalidInput("world.base", f"{base!r} is not {' or '.join(PRESET_NAMES)}{hint}")
    encoding = non_default_fields(PRESETS[base].encoding) | _value(
        "world.encoding", _Table, keys.get("encoding", {})
    )
    declared = Declared(
        base,
        mission_text(_value("world.goal", _Sentence, goal)),
        _value("world.actions", Annotated[tuple[Name, ...], MaxLen(MAX_ACTIONS)], keys.get("actions", ())),
        _value("world.experiments", Annotated[tuple[Event, ...], MaxLen(10)] | None, keys.get("experiments")),
        _read_encoding(encoding) if "encoding" in keys else None,
        _read_numbers("world.types", keys.get("types", {})),
        _read_numbers("world.colours", keys.get("colours", {})),
        words=_read_words(words),
        counters=_read_counters(keys.get("counters", {})),
        **{key: _value(f"world.{key}", kind, keys[key]) for key, kind in _SETTINGS.items() if key in keys},
    )
    named = Resolved(with_registered_names(declared, registered))
    listed = _value("world.rules", Annotated[list[Any], MaxLen(MAX_RULES)], keys.get("rules", []))
    declared = _with_risks(named, keys.get("risks", {}))._replace(
        goal=_by_name(named, declared.goal),
        tiles=_read_tiles(named, keys.get("tiles", {})),
        rules=tuple(
            read_row(f"world.rules[{index}]", Rule, _by_name(named, rule), named.names)
            for index, rule in enumerate(listed, 1)
        ),
    )
    check_world(Resolved(declared))
    check_encoding(Resolved(with_registered_names(declared, registered)))
    return declared


def _with_preset_file(own: dict[str, Any]) -> dict[str, Any]:
    """The keys, with those of the world file that `base` names, if it names one.

    An entry of a table replaces the file's entry. Rules come before the file's, and replace those of their
    `name`.
    """
    if not isinstance(own.get("base"), str) or own["base"] not in PRESET_FILES:
        return own
    text = PRESET_FILES[own["base"]].read_text("utf-8")
    preset = _with_preset_file(_with_keys("world", _tidied("world", tomllib.loads(text)), _KEYS))
    keys = preset | own | {"base": preset.get("base", "minigrid")}
    for key in preset.keys() & own.keys() & set(_TABLES) - {"rules"}:
        keys[key] = preset[key] | _value(f"world.{key}", _Table, own[key])
    rules = _value("world.rules", list[Any], own.get("rules", []))
    replaced = [rule["name"] for rule in rules if isinstance(rule, dict) and "name" in rule]
    return keys | {"rules": rules + [rule for rule in preset["rules"] if rule.get("name") not in replaced]}


def _by_name(world: Resolved, given: Any) -> Any:
    """Once a number has a name, "type11" means that, so a learned file can be given names in one line."""
    if isinstance(given, dict):
        return {key: _by_name(world, value) for key, value in given.items()}
    if not isinstance(given, str):
        return given
    types, colours = dict(world.parts.types), dict(world.parts.colours)
    return re.sub(
        r"\b(type|colou?r) ?([0-9]{1,3})\b",
        lambda found: (types if found[1] == "type" else colours).get(int(found[2]), found[0]),
        given,
    )


def _read_tiles(world: Resolved, given: Any) -> tuple[Traits, ...]:
    rows: dict[str, Traits] = {}
    for tile, traits in _value("world.tiles", _Table, given).items():
        place = f'world.tiles."{tile}"'
        if "tile" in (listed := _value(place, _Table, traits)):
            raise InvalidInput(
                f"{place}.tile", "there is no such key; the class of tiles is the table's name"
            )
        fields = {**listed, "tile": _by_name(world, tile)}
        row = read_row(place, Traits, fields, world.names)
        if rows.setdefault(row.tile, row) is not row:
            raise InvalidInput(place, f"{row.tile!r} has been described already")
    # The narrower class comes first, wherever it was written.
    return tuple(sorted(rows.values(), key=lambda row: -sum(map(bool, world.names.read(row.tile)))))


def read_row(place: str, kind: type[Traits | Rule], given: Any, names: Names) -> Any:
    row: Row = _fields(place, kind, given)  # type: ignore[type-var]
    if not row.tile:
        raise InvalidInput(f"{place}.tile", "it is blank; name a class of tiles, or 'anything'")
    with _at(place):
        return checked_row(row, names)


def _read_words(given: Any) -> tuple[tuple[str, str], ...]:
    words: dict[str, str] = {}
    for key, value in _value(
        "world.words", Annotated[dict[_Sentence, Any], MaxLen(MAX_RULES)], given
    ).items():
        place, phrase = f'world.words."{key}"', mission_text(key)
        if not any(map(str.isalnum, phrase)):
            raise InvalidInput(place, "it has no word to replace")
        if phrase in words:
            raise InvalidInput(place, "another key differs from it only in spelling")
        words[phrase] = mission_text(_value(place, _Sentence, value))
    return tuple(sorted(words.items()))


def _read_counters(given: Any) -> tuple[Counter, ...]:
    counters = []
    for name, keys in _value("world.counters", Annotated[_Table, MaxLen(MAX_COUNTERS)], given).items():
        place = f"world.counters.{name}"
        counters.append(_fields(place, Counter, _value(place, _Table, keys) | {"name": name}))
        if counters[-1].start > counters[-1].max:
            raise InvalidInput(f"{place}.start", f"it is above the counter's max, {counters[-1].max}")
    return tuple(counters)


def _read_encoding(given: dict[str, Any]) -> Encoding:
    entries = _value("world.encoding.counters", _Table, given.get("counters", {}))
    counters = [(entry, names if isinstance(names, list) else [names]) for entry, names in entries.items()]
    return _fields("world.encoding", Encoding, given | {"counters": counters})


def _read_numbers(place: str, given: Any) -> tuple[tuple[int, str], ...]:
    named: dict[tuple[int, bool], str] = {}
    for name, numbers in _value(place, _Table, given).items():
        if not is_free(name):
            raise InvalidInput(
                f"{place}.{name}", "a name is letters and digits, and this one is not free to use"
            )
        listed = numbers if isinstance(numbers, list) else [numbers]
        if _has_boolean(listed):
            raise InvalidInput(f"{place}.{name}", "expected its number in the observation")
        for number in _value(f"{place}.{name}", Annotated[list[_Number], Len(1, 16)], listed):
            if (other := named.setdefault((number, name == "unseen"), name)) != name:
                raise InvalidInput(f"{place}.{name}", f"{number} is already the number of {other!r}")
    return tuple(sorted((number, name) for (number, _), name in named.items()))


def _with_risks(world: Resolved, given: Any) -> Declared:
    usual = {risk.name: risk for preset in PRESETS.values() for risk in preset.risks}
    risks, without = [], []
    for key, value in _value("world.risks", Annotated[_Table, MaxLen(16)], given).items():
        name = key.replace(" ", "-")
        place = f"world.risks.{name}"
        if name not in usual and not isinstance(value, dict):
            raise InvalidInput(place, f"there is no such risk{nearest(name, usual)}")
        if not isinstance(value, dict):
            value = _value(place, bool, value)
        if value is False:
            without.append(name)
            continue
        fields = (non_default_fields(usual[name]) if name in usual else {}) | (
            {} if value is True else _value(place, _Table, value)
        )
        risk = _fields(place, Risk, fields | {"name": name})
        with _at(f"{place}.tiles"):
            tiles = tuple(str(world.names.read(_by_name(world, tile))) for tile in risk.tiles)
        risks.append(risk._replace(tiles=tiles))
    return world.declared._replace(risks=tuple(risks), without_risks=tuple(without))


def _tidied(place: str, given: Any, depth: int = 0) -> Any:
    """Keys and words as the rows spell them."""
    if depth > _DEEPEST:
        raise InvalidInput(place, "it is nested too deeply")
    if isinstance(given, str):
        return given.translate(_MINUS_SIGNS) if _NUMERAL.fullmatch(given) else _word(given)
    if isinstance(given, Set):
        return _tidied_set(place, given, depth)
    if isinstance(given, list | tuple):
        return [_tidied(f"{place}[{index}]", item, depth + 1) for index, item in enumerate(given, 1)]
    if not isinstance(given, Mapping):
        return given
    tidy = {_word(key): _tidied(f"{place}.{key}", value, depth + 1) for key, value in given.items()}
    if len(tidy) < len(given):
        raise InvalidInput(place, "two of its keys differ only in spelling")
    return tidy


def _word(given: Any) -> Any:
    return _SPELLINGS.get(plain(given), plain(given)) if isinstance(given, str) else given


def _tidied_set(place: str, given: Set[Any], depth: int) -> Any:
    """A Python set as a sorted list, unless the order of the key's items has a meaning."""
    if _word(place.rpartition(".")[2]) in _ORDERED:
        raise InvalidInput(place, "a set has no order; give a list, in square brackets")
    return _tidied(place, sorted(given, key=str), depth)


def _with_keys(place: str, given: Any, valid: tuple[str, ...]) -> dict[str, Any]:
    keys = {key.replace(" ", "_"): value for key, value in _value(place, _Table, given).items()}
    for key in keys:
        if key not in valid:
            misplaced = key in _KEYS and key.removesuffix("s") not in valid
            hint = " here; put it above the first [heading]" if misplaced else nearest(key, valid)
            raise InvalidInput(
                f"{place}.{key}", f"there is no such key{hint or '; the keys are ' + ', '.join(valid)}"
            )
    return keys


def _fields(place: str, kind: type[Fields], given: Any) -> Fields:
    keys, hints = _with_keys(place, given, kind._fields), _hints(kind)
    for key in set(kind._fields) - keys.keys() - kind._field_defaults.keys():
        raise InvalidInput(place, f"it needs the key {key!r}")
    return kind(**{key: _field(f"{place}.{key}", key, hints[key], value) for key, value in keys.items()})


def _field(place: str, key: str, kind: Any, given: Any) -> Any:
    """A row's value. A key about counters takes a table by name, or a number for the unnamed counter."""
    if key == "nearby" and isinstance(given, str):
        given = [given]
    if key not in COUNTER_KEYS:
        return _value(place, kind, given)
    if not isinstance(given, dict):
        return _value(place, _Table if key == "repeats_until" else get_args(kind)[0], given)
    numbers = [(name, _value(f"{place}.{name}", int, number)) for name, number in given.items()]
    return _value(place, Annotated[Amounts, MinLen(1)], sorted(numbers))


_hints: Any = cache(partial(get_type_hints, include_extras=True))
_adapter: Any = cache(TypeAdapter)


def _value(place: str, kind: Any, given: Any) -> Any:
    try:
        value = _adapter(kind).validate_python(given)
    except ValidationError as invalid:
        # Of the errors for a union, the one about words says the most.
        error = max(invalid.errors(), key=lambda each: each["type"] == "literal_error")
        if error["type"] == "literal_error":
            word, valid = str(error["input"])[:80], list(filter(None, _words(kind)))
            problem = not_one_of(word, valid)
        else:
            problem = _SHAPES.get(error["type"]) or error["msg"][0].lower() + error["msg"][1:]
        raise InvalidInput(place, problem) from None
    # pydantic reads true as 1 where it expects a number.
    if _has_boolean(given) and not _has_boolean(value):
        raise InvalidInput(place, "expected a number, not true or false")
    return value


def _has_boolean(value: Any) -> bool:
    return any(isinstance(item, bool) for item in (value if isinstance(value, list | tuple) else [value]))


def _words(kind: Any) -> list[str]:
    if kind is bool:
        return ["true", "false"]
    return [kind] if isinstance(kind, str) else [word for part in get_args(kind) for word in _words(part)]


@contextmanager
def _at(place: str) -> Iterator[None]:
    try:
        yield
    except InvalidInput as error:
        hint = " (a name of your own goes in 'types' or 'colours')" * ("is not a type" in error.problem)
        raise InvalidInput(f"{place}.{error.field}", error.problem + hint) from None
    except ValueError as error:
        raise InvalidInput(place, str(error)) from None
