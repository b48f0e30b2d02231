"""What the declared world predicts for one event. Learned hypotheses take precedence over it."""

from collections.abc import Iterator
from functools import lru_cache

from fogplan_core.belief.examples import NO_EFFECT, TRAIT_EVENTS, Cause, Effect, Event, Example, effects_in
from fogplan_core.world.actions import HEADING_NAMES
from fogplan_core.world.legend import is_of_class
from fogplan_core.world.model import World
from fogplan_core.world.names import ANYTHING, OBJECT
from fogplan_core.world.rows import Rule, Traits, non_default_fields
from fogplan_core.world.tiles import Tile
from fogplan_monitor.learn.classes import PRODUCT_KEYS, gives

_IMPLY_WALKABLE = "deadly", "ends", "cost", "reward", "drifts"
# The probability of a loss on a tile that is declared to end the episode, such as a goal square.
_LOSS_AT_EXIT = 0.01


@lru_cache(maxsize=1 << 12)
def declared_traits(tile: Tile, world: World) -> dict[str, object]:
    found: dict[str, object] = {}
    for row in reversed(world.parts.tiles):
        wanted = world.names.read(row.tile)
        if is_of_class(tile, wanted) and (wanted.kind or tile.kind != "empty"):
            found |= non_default_fields(row)
    return {"walkable": True} | found if any(map(found.get, _IMPLY_WALKABLE)) else found


def declared_probability(cause: Cause, world: World) -> float:
    """1 if the declared world can give the cause's outcome, and otherwise 0 or nearly so."""
    event = cause.event._replace(occasion=None) if cause.event.occasion else cause.event
    return _probability(cause._replace(event=event), world)


def is_declared(example: Example, world: World) -> bool:
    """Whether the declared world can give an example, by any of its causes."""
    return any(declared_probability(cause, world) for cause in example.causes)


@lru_cache(maxsize=1 << 15)
def _probability(cause: Cause, world: World) -> float:
    event, aspect = cause.event, cause.aspect
    if any(_agrees(effect, cause, world) for effect in declared_effects(event, aspect, cause.target, world)):
        return 1
    is_exit = event.on == "enter" and declared_traits(event.tile, world).get("ends")
    return _LOSS_AT_EXIT * bool(is_exit and Effect("ends", "lost") in cause.effects)


@lru_cache(maxsize=1 << 14)
def declared_effects(event: Event, aspect: str, target: Tile, world: World) -> tuple[Effect, ...]:
    """The event's possible effects on an aspect. There are several where chance or a counter decides."""
    traits, rules = declared_traits(event.tile, world), list(_rules_that_may_fire(event, world))
    if aspect == "walkable" and not traits.get("walkable"):
        return tuple(Effect(aspect, True) if rule else NO_EFFECT for rule in rules)
    if aspect == "portable" and not traits.get("portable"):
        return tuple(Effect(aspect, True) if rule and not rule.hand else NO_EFFECT for rule in rules)
    if aspect in TRAIT_EVENTS:
        value = traits.get(aspect)
        found = Effect(aspect, value if aspect == "tries" else True) if value else NO_EFFECT
        return (found, NO_EFFECT) if aspect == "moves" else (found,)
    effects = [_effect_of(rule, aspect, event, target, traits, world) for rule in rules]
    if aspect == "motion" and event.on == "enter" and traits.get("drifts"):
        effects += [Effect("carries", way) for way in HEADING_NAMES if traits["drifts"] in (way, "anywhere")]
    return tuple(effects)


def _effect_of(
    rule: Rule | None, aspect: str, event: Event, target: Tile, traits: dict[str, object], world: World
) -> Effect:
    effect = effects_in(rule).get(aspect, NO_EFFECT) if rule else NO_EFFECT
    if rule and aspect == "turns_into" and not _is_in(target, rule.every, event.tile, world):
        return NO_EFFECT
    if event.on == "enter" and aspect == "ends" and effect == NO_EFFECT and traits.get("deadly"):
        is_protected = rule and (rule.holding or rule.side or rule.count or rule.below or rule.at)
        return NO_EFFECT if is_protected else Effect("ends", "lost")
    if event.on == "enter" and aspect == "reward" and traits.get("reward"):
        return Effect("reward", (effect.value or 0) + traits["reward"])  # type: ignore[operator]
    return effect


def rules_about(event: Event, world: World) -> Iterator[Rule]:
    """The declared rules for the event and its tile, whatever their other conditions."""
    for rule in world.parts.rules:
        if (rule.on, rule.underfoot) == (event.on, event.underfoot) and _is_in(
            event.tile, rule.tile, ANYTHING, world
        ):
            yield rule


def _rules_that_may_fire(event: Event, world: World) -> Iterator[Rule | None]:
    """In their order, and then None if it may be that none fires."""
    ways = [event]
    if event.on == "meet" and event.side:
        opposite = HEADING_NAMES[HEADING_NAMES.index(event.side) ^ 2]
        ways.append(event._replace(tile=event.beside, beside=event.tile, side=opposite))  # type: ignore[arg-type]
    for way in ways:
        for rule in rules_about(way, world):
            if _holds(rule, way, world):
                yield rule
                is_uncertain = rule.chance or rule.count or rule.below or rule.at or rule.linked or rule.once
                if not (is_uncertain or rule.on == "tick" or (rule.beside and not way.beside.kind)):
                    return
            if rule.only:
                break
    yield None


def _holds(rule: Rule, event: Event, world: World) -> bool:
    beside = rule.beside or "empty" * rule.pushes
    is_holding = event.holding.kind != "empty" if rule.holding == "anything" else True
    return (
        (rule.side == event.side or not (rule.side or event.put_down))
        and is_holding
        and (not rule.holding or _is_in(event.holding, rule.holding, event.tile, world))
        and (not beside or not event.beside.kind or _is_in(event.beside, beside, event.tile, world))
    )


def _is_in(tile: Tile, text: str, subject: Tile, world: World) -> bool:
    wanted = world.names.read(text)
    if wanted.kind == OBJECT:
        return bool(declared_traits(tile, world).get("portable")) and is_of_class(
            tile, wanted._replace(kind=""), subject
        )
    return is_of_class(tile, wanted, subject)


def _agrees(declared: Effect, cause: Cause, world: World) -> bool:
    """Whether a declared effect gives the outcome that was seen, in the time in which it was seen."""
    if NO_EFFECT in cause.effects and (declared == NO_EFFECT or declared.after > cause.latest):
        return True
    if not cause.earliest <= declared.after <= cause.latest and cause.aspect in (*PRODUCT_KEYS, "lasts"):
        return False
    return any(
        _is_same(declared, seen, cause, world) for seen in cause.effects if seen.key == declared.key != ""
    )


def _is_same(declared: Effect, seen: Effect, cause: Cause, world: World) -> bool:
    if declared.key in (*PRODUCT_KEYS, "lands_on"):
        wanted, read = world.names.read(declared.value), world.names.read
        return wanted == ANYTHING or gives(declared, wanted, read(seen.value), cause.event, cause.target)
    if declared.key == "reward":
        return bool(abs(declared.value - seen.value) < 1e-4)
    return bool(declared.value == seen.value)


def is_described(tile: Tile, world: World) -> bool:
    """Whether the world says what a tile is for. To say only that it can be entered leaves that open."""
    rows: tuple[Traits | Rule, ...] = world.parts.rules
    has_rule = any(world.names.read(row.tile).kind == tile.kind for row in rows)
    return has_rule or bool(declared_traits(tile, world).keys() - {"tile", "walkable"})
