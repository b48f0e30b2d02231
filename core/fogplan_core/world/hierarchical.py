"""Tells whether a description calls for the hierarchical planner, and checks that it can follow it."""

from fogplan_core.errors import InvalidInput
from fogplan_core.limits import MAX_STATIONS
from fogplan_core.world.declared import Declared, Resolved
from fogplan_core.world.effects.base import amounts
from fogplan_core.world.names import OBJECT
from fogplan_core.world.rows import Rule, Traits, non_default_fields

_CALLING_KEYS = {"nearby", "repeats_until", "health", "damage", "shoots", "among", "grows"}
_RULE_KEYS = {
    "on",
    "tile",
    "name",
    "count",
    "below",
    "nearby",
    "chance",
    "period",
    "repeats_until",
    "becomes",
}
_RULE_KEYS |= {"adds", "sets", "reward", "once", "ends"}
# Each of these traits needs one of some others in its row.
_NEEDS = {
    "health": ("moves",),
    "damage": ("moves",),
    "reload": ("damage", "shoots"),
    "lunges": ("damage",),
    "shoots": ("range",),
    "range": ("shoots",),
    "peak": ("period",),
    "period": ("peak",),
    "grows": ("after",),
    "after": ("grows",),
    "within": ("grows",),
    "silently": ("grows",),
    "fragile": ("grows",),
}


def is_hierarchical(declared: Declared) -> bool:
    return _calling_key(declared) is not None


def _calling_key(declared: Declared) -> str | None:
    """A key of the description that only the hierarchical planner follows, if it has one."""
    rows: tuple[Traits | Rule, ...] = (*declared.tiles, *declared.rules)
    return min((key for row in rows for key in _CALLING_KEYS & non_default_fields(row).keys()), default=None)


def vital_counter(declared: Declared) -> str | None:
    """The counter that `damage` lowers: the first that a `tick` rule loses the episode for running out of."""
    losing = (rule for rule in declared.rules if rule.on == "tick" and rule.ends == "lost" and not rule.count)
    return next((limits[0][0] for rule in losing if len(limits := amounts(rule.below)) == 1), None)


def check_hierarchical(world: Resolved) -> None:
    """Raise InvalidInput for a key that lacks its companions, or that the chosen planner would ignore."""
    declared = world.declared
    for row in declared.tiles:
        _check_traits(world, row)
    if (key := _calling_key(declared)) is None:
        return
    if declared.objective != "return":
        raise InvalidInput("world.objective", f'a world with {key!r} needs objective = "return"')
    for index, rule in enumerate(declared.rules, 1):
        _check_rule(world, rule, f"world.rules[{index}]", f"a world with {key!r}")
    if len({station for rule in declared.rules for station in rule.nearby}) > MAX_STATIONS:
        raise InvalidInput("world.rules", f"they name more than {MAX_STATIONS} types in 'nearby'")


def _check_traits(world: Resolved, row: Traits) -> None:
    place, keys = f'world.tiles."{row.tile}"', non_default_fields(row).keys()
    for key in keys:
        if keys.isdisjoint(_NEEDS.get(key, (key,))):
            raise InvalidInput(f"{place}.{key}", f"it needs {' or '.join(map(repr, _NEEDS[key]))} as well")
    if row.shoots and not row.moves:
        raise InvalidInput(f"{place}.shoots", "it needs 'moves' as well")
    if row.peak and not (row.peak[0] < row.peak[1] <= (row.period or 0) and (row.damage or row.shoots)):
        raise InvalidInput(f"{place}.peak", "it is two rising steps within the `period` of a hostile entity")
    if row.moves == "straight" and not row.damage:
        raise InvalidInput(f"{place}.moves", "a missile needs 'damage' as well")
    if row.shoots and all(each.tile != row.shoots or each.moves != "straight" for each in world.parts.tiles):
        raise InvalidInput(f"{place}.shoots", f'{row.shoots!r} needs moves = "straight"')
    if row.damage and vital_counter(world.declared) is None:
        example = '{ on = "tick", below = { health = 1 }, ends = "lost" }'
        raise InvalidInput(f"{place}.damage", f"it needs a counter to lower, and a rule such as {example}")


def _check_rule(world: Resolved, rule: Rule, place: str, such_a_world: str) -> None:
    for key in sorted(non_default_fields(rule).keys() - _RULE_KEYS):
        raise InvalidInput(f"{place}.{key}", f"{such_a_world} cannot have this key")
    is_action = rule.on == "toggle" or rule.on in world.names.own_actions
    if not is_action and rule.on not in ("enter", "tick"):
        raise InvalidInput(
            f"{place}.on", f"{such_a_world} has only 'enter', 'toggle', 'tick' and own actions"
        )
    if rule.repeats_until:
        (name, _), *others = rule.repeats_until
        if others or not is_action or dict(amounts(rule.adds)).get(name, 0) <= 0:
            raise InvalidInput(
                f"{place}.repeats_until", "it names one counter, which the rule's action adds to"
            )
    for station in rule.nearby:
        try:
            kind, colour, state = world.names.read(station)
        except ValueError as error:
            raise InvalidInput(f"{place}.nearby", str(error)) from None
        if colour or state or kind in ("", OBJECT, "unseen", "agent"):
            raise InvalidInput(f"{place}.nearby", f"{station!r} must name a type alone")
