"""Rows in plain words."""

from functools import lru_cache

from fogplan_core.world.effects import PRIMITIVE_EFFECTS
from fogplan_core.world.rows import Rule, Traits, non_default_fields

_EVENTS = {
    "enter": "entering {}",
    "bump": "bumping into {}",
    "lift": "lifting {}",
    "toggle": "toggling {}",
    "drop": "dropping onto {}",
    "near": "stepping next to {}",
    "meet": "putting {}",
    "step": "a step from {}",
    "turn": "a turn on {}",
    "leave": "leaving {}",
}
_CONDITIONS = {
    "beside": "next to {}",
    "holding": "while holding {}",
    "side": "to the {}",
    "count": "with a tally of {} or more",
    "at": "at {}",
}
_CLASSES = ("beside", "holding", "becomes", "beside_becomes", "hand", "lands_on", "every", "turns_into")
_TRAITS = {
    "walkable": ("can be entered", "cannot be entered"),
    "opaque": ("stop sight", "let sight through"),
    "portable": ("can be carried", "cannot be carried"),
    "deadly": ("kill", "do not kill"),
    "ends": ("end the episode", "do not end the episode"),
    "moves": ("move by themselves", "stay where they are"),
    "doorway": ("part rooms", "do not part rooms"),
}
_AMOUNTS = {"cost": "cost {} more", "drifts": "may throw the agent {}", "tries": "take {} toggles"}


def plural(tile: str) -> str:
    if tile.endswith(("lava", "empty", "floor")) or tile[-1].isdigit():
        return f"{tile} tiles"
    return (
        "all tiles" if tile == "anything" else tile + ("es" if tile.endswith(("s", "x", "ch", "sh")) else "s")
    )


def _one(tile: str) -> str:
    if tile in ("anything", "nothing", "empty"):
        return "nothing" if tile == "empty" else tile
    if "same" in tile.split():
        return f"{_one(' '.join(word for word in tile.split() if word != 'same') or 'tile')} of its colour"
    return f"{'an' if tile[0] in 'aeiou' else 'a'} {tile}"


def traits_in_words(row: Traits) -> str:
    parts = [
        _TRAITS[name][not value] if name in _TRAITS else _AMOUNTS[name].format(value)
        for name, value in non_default_fields(row).items()
        if name != "tile"
    ]
    return f"{plural(row.tile)} {' and '.join(parts) or 'are as usual'}"


@lru_cache(maxsize=1024)
def rule_in_words(rule: Rule) -> str:
    if short := _in_short(rule):
        return short
    fields = {
        name: _one(str(value)) if name in _CLASSES else value
        for name, value in non_default_fields(rule).items()
    }
    conditions = [text.format(fields[name]) for name, text in _CONDITIONS.items() if name in fields]
    effects = [phrase for primitive in PRIMITIVE_EFFECTS for phrase in primitive.describe(fields)]
    subject = _EVENTS[rule.on].format("an empty cell" if rule.tile == "empty" else _one(rule.tile))
    return " ".join([subject, *conditions, " and ".join(effects) or "does nothing more"])


def _in_short(rule: Rule) -> str | None:
    """The commonest departures from MiniGrid have sayings of their own."""
    if rule == Rule("step", stride=rule.stride) and rule.stride:
        return f"a step covers {rule.stride} cells"
    if rule == Rule("toggle", "locked door", "same key", becomes="open door", hand="nothing"):
        return "unlocking uses the key up"
    opens = rule.holding and rule.becomes.startswith("open ")
    if opens and rule == Rule("toggle", rule.tile, rule.holding, only=True, becomes=rule.becomes):
        return f"{plural(rule.holding)} open {plural(rule.tile.removeprefix('locked '))}"
    return None
