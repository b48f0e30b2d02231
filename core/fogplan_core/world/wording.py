"""Rows in plain words. Each function takes the row's fields that differ from their defaults, by name."""

from collections.abc import Mapping
from typing import Any

from fogplan_core.world.effects import PRIMITIVE_EFFECTS
from fogplan_core.world.effects.base import amounts, counter_in_words, phrases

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
    "tick": "a step of time on {}",
    "see": "seeing {}",
}
_CONDITIONS = {
    "beside": "next to {}",
    "holding": "while holding {}",
    "side": "to the {}",
    "at": "at {}",
    "underfoot": "underfoot",
    "period": "every {} steps",
    "chance": "with a chance of {:g}",
}
_TIMING = {"after": "{} steps later", "lasts": "for {} steps"}
_MOVEMENTS = {
    "patrol": "patrol",
    "chase": "chase the agent",
    "flee": "flee the agent",
    "random": "wander",
    "straight": "fly straight on",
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
    "lunges": ("attack as they arrive", "do not attack as they arrive"),
    "silently": ("look the same when grown", "look different when grown"),
    "fragile": ("are destroyed by an entity beside them", "are not harmed by entities"),
}
_AMOUNTS = {
    "cost": "cost {} more",
    "drifts": "may throw the agent {}",
    "tries": "take {} toggles",
    "reward": "pay {:g}",
    "speed": "move in a step with a chance of {:g}",
    "health": "have {} health",
    "damage": "do {} damage",
    "reload": "wait {} steps between attacks",
    "shoots": "shoot {}",
    "range": "have a range of {}",
    "among": "are found among {}",
    "peak": "are commonest from step {0[0]} to {0[1]}",
    "period": "have a cycle of {} steps",
    "grows": "grow into {}",
    "after": "take {} steps",
    "within": "need the agent within {} cells",
}


def plural(tile: str) -> str:
    if tile.endswith(("lava", "empty", "floor")) or tile[-1].isdigit():
        return f"{tile} tiles"
    return (
        "all tiles" if tile == "anything" else tile + ("es" if tile.endswith(("s", "x", "ch", "sh")) else "s")
    )


def _with_article(tile: str) -> str:
    if tile in ("anything", "nothing", "empty"):
        return "nothing" if tile == "empty" else tile
    if "same" in tile.split():
        rest = " ".join(word for word in tile.split() if word != "same")
        return f"{_with_article(rest or 'tile')} of its colour"
    return f"{'an' if tile[0] in 'aeiou' else 'a'} {tile}"


def traits_in_words(keys: Mapping[str, Any]) -> str:
    parts = [
        _MOVEMENTS.get(value, _TRAITS[name][not value]) if name in _TRAITS else _AMOUNTS[name].format(value)
        for name, value in keys.items()
        if name != "tile"
    ]
    return f"{plural(keys['tile'])} {' and '.join(parts) or 'are as usual'}"


def rule_in_words(keys: Mapping[str, Any]) -> str:
    if short := _in_short(keys):
        return short
    fields = {name: _with_article(str(value)) if name in _CLASSES else value for name, value in keys.items()}
    conditions = [
        *phrases(fields, _CONDITIONS),
        *(f"with {counter_in_words(name)} at {least} or more" for name, least in amounts(keys.get("count"))),
        *(f"with {counter_in_words(name)} below {limit}" for name, limit in amounts(keys.get("below"))),
        *(f"near {_with_article(station)}" for station in keys.get("nearby", ())),
    ]
    effects = [phrase for primitive in PRIMITIVE_EFFECTS for phrase in primitive.describe(fields)]
    tile = keys.get("tile", "anything")
    event = _EVENTS.get(keys["on"], f"the action {keys['on']} at {{}}")
    subject = event.format("an empty cell" if tile == "empty" else _with_article(tile))
    outcome = " and ".join(effects) or "does nothing more"
    ends = (f"until {name} is {least}" for name, least in amounts(keys.get("repeats_until")))
    return " ".join([subject, *conditions, outcome, *phrases(fields, _TIMING), *ends])


def _in_short(keys: Mapping[str, Any]) -> str | None:
    """A shorter phrase for the commonest departures from MiniGrid's rules, or None."""
    on, tile = keys["on"], keys.get("tile", "anything")
    rest = {name: value for name, value in keys.items() if name not in ("on", "tile")}
    if (on, tile) == ("step", "anything") and rest.keys() == {"stride"}:
        return f"a step covers {rest['stride']} cells"
    uses_key_up = {"holding": "same key", "becomes": "open door", "hand": "nothing"}
    if (on, tile) == ("toggle", "locked door") and rest == uses_key_up:
        return "unlocking uses the key up"
    is_tool = on == "toggle" and rest.keys() - {"only"} == {"holding", "becomes"}
    if (
        is_tool
        and rest["becomes"].startswith("open ")
        and not {"same", "nothing"} & {*rest["holding"].split()}
    ):
        return f"{plural(rest['holding'])} open {plural(tile.removeprefix('locked '))}"
    return None
