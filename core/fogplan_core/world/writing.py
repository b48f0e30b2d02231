"""A world as the text of its file."""

from collections.abc import Iterable, Mapping
from typing import Any

import tomlkit

from fogplan_core.world.declared import Declared
from fogplan_core.world.rows import COUNTER_KEYS, Encoding, Rule, Traits, non_default_fields

_PRESET_KEYS = "axes", "channels", "hand", "directions"
_SETTINGS = (
    "goal",
    "observe",
    "actions",
    "objective",
    "max_steps",
    "step_reward",
    "action_noise",
    "noise_action",
)


def write_world(world: Declared, notes: Mapping[Traits | Rule, str] | None = None) -> str:
    """Each row comes with a comment that says it in words, and then its note."""
    document, notes = tomlkit.document(), notes or {}
    document["base"] = world.base
    for key in _SETTINGS:
        if (value := getattr(world, key)) != world._field_defaults[key]:
            document[key] = value
    if world.experiments is not None:
        document["experiments"] = world.experiments
    tiles: dict[str, Any] = {}
    for row in world.tiles:
        tiles[row.tile] = _without(non_default_fields(row), "tile") | tiles.get(row.tile, {})
    tables = {
        "encoding": world.encoding and _encoding_keys(world.encoding),
        "types": _by_name(world.types),
        "colours": _by_name(world.colours),
        "words": dict(world.words),
        "counters": {
            each.name: _inline(_without(non_default_fields(each), "name")) for each in world.counters
        },
        "tiles": {tile: _inline(traits) for tile, traits in tiles.items()},
        "risks": dict.fromkeys(world.without_risks, False)
        | {risk.name: _inline(_without(risk._asdict(), "name")) for risk in world.risks},
    }
    document.update({key: table for key, table in tables.items() if table})
    rules = (
        f"\n# {rule}{notes.get(rule, '')}\n[[rules]]\n{tomlkit.dumps(_keys_of(rule))}" for rule in world.rules
    )
    return tomlkit.dumps(document) + "".join(rules)


def _encoding_keys(encoding: Encoding) -> dict[str, Any]:
    """The keys that a preset may set, whatever their values, and any other that is not its default."""
    keys = {key: getattr(encoding, key) for key in _PRESET_KEYS} | non_default_fields(encoding)
    return keys | ({"counters": _inline(dict(encoding.counters))} if encoding.counters else {})


def _keys_of(rule: Rule) -> dict[str, Any]:
    return {
        key: _inline(dict(value)) if key in COUNTER_KEYS and isinstance(value, tuple) else value
        for key, value in non_default_fields(rule).items()
    }


def _without(fields: dict[str, Any], key: str) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if name != key}


def _inline(fields: Mapping[str, Any]) -> Any:
    table = tomlkit.inline_table()
    table.update(fields)
    return table


def _by_name(numbered: Iterable[tuple[int, str]]) -> dict[str, int | list[int]]:
    numbers: dict[str, list[int]] = {}
    for number, name in numbered:
        numbers.setdefault(name, []).append(number)
    return {name: each[0] if len(each) == 1 else each for name, each in numbers.items()}
