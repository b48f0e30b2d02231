"""Checks that a description uses known names, and that each of its keys can have an effect."""

from collections import Counter
from collections.abc import Collection

from fogplan_core.errors import InvalidInput
from fogplan_core.limits import MAX_COUNTER, MAX_ONCE_RULES
from fogplan_core.world.actions import PRIMITIVE_NAMES
from fogplan_core.world.declared import Resolved
from fogplan_core.world.effects.base import amounts, counter_in_words
from fogplan_core.world.hierarchical import check_hierarchical
from fogplan_core.world.names import ANYTHING, OBJECT, SAME, Names, nearest
from fogplan_core.world.rows import (
    CONDITION_KEYS,
    COUNTER_KEYS,
    Row,
    Rule,
    Traits,
    non_default_fields,
    once_groups,
)
from fogplan_core.world.tables import EVENT_NAMES

_CLASSES = (
    "tile",
    "holding",
    "beside",
    "becomes",
    "hand",
    "beside_becomes",
    "every",
    "turns_into",
    "lands_on",
    "shoots",
    "among",
    "grows",
)
_PRODUCTS = ("becomes", "hand", "beside_becomes", "turns_into", "shoots", "grows")
_EFFECTS = {*Rule._fields} - CONDITION_KEYS - {"after", "lasts", "once", "name", "repeats_until"}
# Each of these keys needs one of some others in its row.
_NEEDS = {
    "every": ("turns_into",),
    "turns_into": ("every",),
    "linked": ("every",),
    "beside_becomes": ("beside",),
    "once": ("reward",),
    "lasts": ("becomes", "beside_becomes", "every", "pushes"),
}
# Words that people bring from elsewhere, and that look most like the wrong one of ours.
_MEANT = {
    "pickup": "lift",
    "push": "bump",
    "noop": "nothing",
    "up": "north",
    "down": "south",
    "y x": "row column",
    "yx": "row column",
}
_ROUNDING = 1e-3  # by which chances may add up to more than 1


def not_one_of(word: str, valid: Collection[str]) -> str:
    """The message for a word that is not among the valid ones."""
    hint = nearest(_MEANT[word] if _MEANT.get(word) in valid else word, valid)
    return f"{word!r} is not one of {', '.join(valid)}{hint}"


def checked_classes(row: Row, names: Names) -> Row:
    """The row with its classes spelled one way. Raises InvalidInput, naming the field."""
    fields, spelled = non_default_fields(row), {}
    if isinstance(row, Rule):
        _check_names(row, names)
    for field in fields.keys() & set(_CLASSES):
        try:
            tile = names.read(str(fields[field]))
        except ValueError as error:
            raise InvalidInput(field, str(error)) from None
        if tile.kind in ("unseen", "agent") or (field == "tile" and tile.colour == SAME):
            raise InvalidInput(field, f"{fields[field]!r} cannot stand here")
        if field in _PRODUCTS and (tile.kind == OBJECT or (tile == ANYTHING and field != "becomes")):
            raise InvalidInput(field, "it must name one type, colour or state")
        spelled[field] = "nothing" if tile.kind == "empty" and field in ("holding", "hand") else str(tile)
    return row._replace(**spelled)  # type: ignore[arg-type]


def checked_row(row: Row, names: Names) -> Row:
    """As `checked_classes`, for a row that must also make sense as a whole."""
    fields, spelled = non_default_fields(row), checked_classes(row, names)
    if not isinstance(row, Traits):
        for field in fields:
            if fields.keys().isdisjoint(_NEEDS.get(field, (field,))):
                raise InvalidInput(field, f"it needs {' or '.join(map(repr, _NEEDS[field]))} as well")
        if row.period and row.on != "tick" and not row.repeats_until:
            raise InvalidInput("period", "only a rule on 'tick', or with 'repeats_until', can have one")
        if row.only and row.on == "tick":
            raise InvalidInput("only", "every rule on 'tick' applies, so none can keep the others from that")
        if row.underfoot and row.on != "toggle" and row.on not in names.own_actions:
            raise InvalidInput(
                "underfoot", "only a rule on 'toggle', or on an action of your own, can have it"
            )
        if row.after and fields.keys().isdisjoint(_EFFECTS):
            raise InvalidInput("after", "the rule has no effect to delay")
        if row.lands_on and row.offset:
            raise InvalidInput("offset", "one rule cannot have 'lands_on' as well")
        if row.on == "meet" and not row.beside:
            raise InvalidInput("on", "'meet' needs 'beside', the other thing")
    return spelled


def _check_names(rule: Rule, names: Names) -> None:
    if rule.on not in names.events:
        raise InvalidInput("on", not_one_of(rule.on, [*EVENT_NAMES, *names.own_actions]))
    for key in COUNTER_KEYS:
        for name, number in amounts(getattr(rule, key)):
            if name not in names.counters:
                raise InvalidInput(
                    key, f"{name!r} is not listed in 'counters'{nearest(name, names.counters)}"
                )
            if number < 0 and key != "adds":
                raise InvalidInput(key, f"{name!r} is never below 0")


def check_world(world: Resolved) -> None:
    """Raise InvalidInput for a key that the rest of the description leaves without an effect."""
    declared = world.declared
    _check_actions(world)
    _check_objective(world)
    check_hierarchical(world)
    if len(once_groups(declared.rules)) > MAX_ONCE_RULES:
        raise InvalidInput("world.rules", f"more than {MAX_ONCE_RULES} have 'once'")
    moving = [world.names.read(row.tile) for row in declared.tiles if row.moves]
    for row in declared.tiles:
        own = world.names.read(row.tile)
        if row.speed and not any(
            all(a == b or not (a and b) for a, b in zip(own, each, strict=True)) for each in moving
        ):
            raise InvalidInput(f'world.tiles."{row.tile}".speed', "it needs 'moves' as well")
    maxima = {"": MAX_COUNTER} | {counter.name: counter.max for counter in declared.counters}
    shares: dict[tuple[object, ...], float] = Counter()  # type: ignore[assignment]
    for index, rule in enumerate(declared.rules, 1):
        place, limits = f"world.rules[{index}]", dict(amounts(rule.below))
        for name, least in (dict.fromkeys(limits, 0) | dict(amounts(rule.count))).items():
            if least > maxima[name] or least >= limits.get(name, least + 1):
                raise InvalidInput(place, f"no value of {counter_in_words(name)} meets its conditions")
        if rule.chance and rule.on != "tick":
            event = rule.on, rule.tile, rule.holding, rule.beside, rule.side, rule.count, rule.below, rule.at
            shares[event] += rule.chance
            if shares[event] > 1 + _ROUNDING:
                raise InvalidInput(f"{place}.chance", f"this event's chances add up to {shares[event]:g}")


def _check_actions(world: Resolved) -> None:
    declared, actions = world.declared, world.parts.actions
    for name in world.names.own_actions:
        if name in EVENT_NAMES or not any(rule.on == name for rule in declared.rules):
            problem = not_one_of(name, [*PRIMITIVE_NAMES, "nothing"])
            own = "" if name in EVENT_NAMES else f" (an action of your own needs a rule with on = {name!r})"
            raise InvalidInput("world.actions", problem + own)
    if declared.noise_action and declared.noise_action not in actions:
        raise InvalidInput("world.noise_action", not_one_of(declared.noise_action, actions))
    if declared.noise_action and not declared.action_noise:
        raise InvalidInput("world.noise_action", "it needs 'action_noise' as well")


def _check_objective(world: Resolved) -> None:
    declared = world.declared
    if declared.objective != "return":
        if declared.step_reward:
            raise InvalidInput("world.step_reward", 'it counts only under objective = "return"')
        return
    rows: tuple[Row, ...] = (*declared.tiles, *declared.rules)
    if not declared.step_reward and not any(row.reward for row in rows):
        raise InvalidInput("world.objective", "'return' needs a 'reward' or a 'step_reward'")
    if costly := next((row for row in rows if row.cost), None):
        raise InvalidInput("world.objective", f"'return' counts rewards and not 'cost', as in: {costly}")
