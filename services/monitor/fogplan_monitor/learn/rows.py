"""Writes findings as rows.

Except on "tick", only the first matching rule fires, so each gets all the effects that apply with it.
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from fogplan_core.belief.examples import MOTION_KEYS, TRAIT_EVENTS, Effect
from fogplan_core.belief.ledger import Support
from fogplan_core.limits import MAX_RULES
from fogplan_core.world.effects.base import amounts
from fogplan_core.world.model import World
from fogplan_core.world.names import ANYTHING, SAME
from fogplan_core.world.rows import CONDITION_KEYS, COUNTER_KEYS, Row, Rule, Traits, non_default_fields
from fogplan_core.world.tiles import Tile
from fogplan_core.world.wording import plural
from fogplan_monitor.learn.classes import text_of
from fogplan_monitor.learn.conditions import ANY_SIDE
from fogplan_monitor.learn.declared import declared_traits
from fogplan_monitor.learn.hypotheses import Hypothesis
from fogplan_monitor.learn.induction import Finding

# A conjunction of conditions, by key. A counter's bounds have the keys ("count", name) and ("below", name).
Context = dict[Any, Any]
_CLASS_KEYS = "tile", "holding", "beside"
_VERBS = {"enter": "step on", "lift": "pick up", "toggle": "toggle"}
_KEYS_OF_ASPECT = {"motion": MOTION_KEYS, "turns_into": ("every", "turns_into")}
_SAME_CHANCE = 0.1  # effects whose probabilities are this close are taken to be one outcome


class Part(NamedTuple):
    """Some of a rule's effects, with the conditions under which it has them."""

    context: Context
    aspect: str  # blank for a declared rule
    keys: dict[str, Any]
    chance: float
    support: Support | None  # None for a declared rule


def goal_of(findings: Iterable[Finding]) -> str:
    """The goal that the findings about wins on the last tile of a class amount to, or ""."""
    clauses: dict[str, None] = {}
    for each, *_ in findings:
        if (level := each.value_of("last")) and each.effect.value == "won" and each.on in _VERBS:
            tile: Any = each.value_of("tile")
            things = plural(str(Tile(tile.kind, tile.colour * (level == 1)))).removesuffix(" tiles")
            clauses[f"{_VERBS[each.on]} all the {things}"] = None
    return " and ".join(clauses)


@lru_cache(maxsize=256)
def rows_of(findings: tuple[Finding, ...], world: World) -> dict[Row, Support]:
    """The rows that state the findings, each with its support. An earlier row takes precedence.

    The findings' conditions are a rule's own keys, or those that `counter` and `once` stand for.
    """
    traits, parts = dict[Row, Support](), defaultdict[tuple[str, bool], list[Part]](list)
    findings = _with_ticks_as_entries(findings, world)
    for finding in reversed([part for whole in findings for part in _as_lifting(whole)]):
        each = finding.hypothesis
        if each.value_of("last"):
            continue
        has_exception = any(
            other.hypothesis.aspect == each.aspect
            and other is not finding
            and _is_about_same_type(each, other.hypothesis)
            for other in findings
        )
        if trait := _as_trait(each, has_exception):
            traits[trait] = finding.support
        if not trait or each.aspect == "ends":
            parts[each.on, each.underfoot].append(
                _part_of(finding)._replace(support=None if trait else finding.support)
            )
    merged = _merged(traits)
    known = world.with_rows(row._replace(deadly=None) for row in merged if isinstance(row, Traits))
    return merged | dict(
        rule for (on, underfoot), each in parts.items() for rule in _rules(on, underfoot, each, known)
    )


def _with_ticks_as_entries(findings: tuple[Finding, ...], world: World) -> tuple[Finding, ...]:
    """Rewrite "tick" as "enter" on each tile that entering turns into another type.

    The agent never stands on such a tile, but an example gives a tick the tile from before the step.
    """
    replaced = {
        each.conditions
        for each, *_ in findings
        if (each.on, each.effect.key, each.effect.after, each.chance) == ("enter", "becomes", 0, 1)
        and world.names.read(each.effect.value).kind not in ("", *str(each.value_of("tile")).split())
    }
    return tuple(
        each._replace(hypothesis=each.hypothesis._replace(on="enter"))
        if each.hypothesis.on == "tick" and each.hypothesis.conditions in replaced
        else each
        for each in findings
    )


def _as_lifting(finding: Finding) -> list[Finding]:
    """Rewrite "lifting removes the tile" as "it is portable, and the hand stays empty", for goals' sake."""
    each = finding.hypothesis
    if (each.on, each.effect, each.chance, len(each.conditions)) != (
        "lift",
        Effect("becomes", "empty"),
        1,
        1,
    ):
        return [finding]
    effects = Effect("portable", True), Effect("hand", "nothing")
    return [
        finding._replace(hypothesis=each._replace(aspect=effect.key, effect=effect)) for effect in effects
    ]


def _is_about_same_type(one: Hypothesis, other: Hypothesis) -> bool:
    tiles: Any = one.value_of("tile"), other.value_of("tile")
    return one.on == other.on and bool(tiles[0].kind == tiles[1].kind)


def _as_trait(each: Hypothesis, has_exception: bool) -> Traits | None:
    """The trait that says the same, for a hypothesis that holds of a tile unconditionally."""
    tile, value = str(each.value_of("tile")), each.effect.value
    if len(each.conditions) > 1 or (each.chance < 1 and each.aspect != "moves"):
        return None
    if each.aspect in TRAIT_EVENTS:
        return Traits(tile, **{each.aspect: value or (1 if each.aspect == "tries" else False)})  # type: ignore[arg-type]
    if each.on == "enter" and each.aspect == "ends" and value != "won":
        return Traits(tile, deadly=True) if value else Traits(tile, walkable=True, deadly=False)
    is_plain = each.on == "enter" and each.aspect == "reward" and value and not has_exception
    return Traits(tile, reward=value) if is_plain else None


def _merged(traits: dict[Row, Support]) -> dict[Row, Support]:
    """One row for each class, the narrower classes first."""
    by_class: dict[str, tuple[dict[str, Any], Support]] = {}
    for row, support in traits.items():
        keys, old = by_class.get(row.tile, ({}, support))
        by_class[row.tile] = non_default_fields(row) | keys, _weakest([old, support])
    ordered = sorted(by_class.values(), key=lambda each: -len(each[0]["tile"].split()))
    return {Traits(**keys): support for keys, support in ordered}


def _weakest(supports: Sequence[Support]) -> Support:
    return Support(min(each.confirmed for each in supports), max(each.contradicted for each in supports))


def _part_of(finding: Finding) -> Part:
    each, (key, value, delay) = finding.hypothesis, finding.hypothesis.effect
    context, keys = Context(), {key: value} if key and key != "walkable" else {}
    for name, wanted in each.conditions:
        if name == "every":
            keys |= {"every": str(wanted)} if keys else {}
        elif name == "once":
            keys |= {"once": True} if keys else {}
        elif name == "counter":
            context |= {("count", wanted[0]): wanted[1]} if wanted[1] else {}
            context |= {("below", wanted[0]): wanted[2]} if wanted[2] else {}
        elif (name, wanted) not in (("tile", ANYTHING), ANY_SIDE):
            context[name] = wanted
    if delay:
        keys |= {"lasts": delay} if key == "lasts" else {"after": delay}
    return Part(context, each.aspect, keys, each.chance, finding.support)


def _declared_part(rule: Rule, world: World) -> Part:
    fields = non_default_fields(rule)
    context: Context = {key: fields[key] for key in ("side", "at") if key in fields}
    context |= {key: world.names.read(str(fields[key])) for key in _CLASS_KEYS if key in fields}
    context |= {
        (key, name): bound
        for key in ("count", "below")
        for name, bound in amounts(getattr(rule, key))
        if bound
    }
    return Part(
        context, "", {key: value for key, value in fields.items() if key not in CONDITION_KEYS}, 1, None
    )


def _rules(on: str, underfoot: bool, parts: list[Part], world: World) -> Iterator[tuple[Row, Support]]:
    """The rules for one event: one for each combination of the parts that can apply together."""
    if on == "tick":
        # Every rule on "tick" applies, in this order, so counters change before they are tested.
        for part in sorted(parts, key=lambda part: "ends" in part.keys):
            if part.keys and part.support:
                yield _rule(on, False, part.context, part.keys, part.chance), part.support
        return
    own = [
        rule for rule in world.parts.rules if (rule.on, rule.underfoot) == (on, underfoot) and not rule.chance
    ]
    declared = [_declared_part(rule, world) for rule in own]
    contexts = [part.context for part in parts if part.support]
    for context in contexts:
        for other in (*parts, *declared):
            both = _conjunction(context, other.context)
            if both is not None and both not in contexts and len(contexts) < MAX_RULES:
                contexts.append(both)
    implied = [
        [part for part in (*parts, *declared) if _implies(context, part.context)] for context in contexts
    ]
    possible = (
        each for each in zip(contexts, implied, strict=True) if on != "enter" or _can_enter(*each, world)
    )
    ordered = sorted(possible, key=lambda each: -len(each[1]))
    outcomes = [_outcomes(on, context, applying, world) for context, applying in ordered]
    for index, (context, applying) in enumerate(ordered):
        wider = next(
            (each for each in range(index + 1, len(ordered)) if _implies(context, ordered[each][0])), None
        )
        between = (
            each
            for each in range(index + 1, wider or 0)
            if _conjunction(context, ordered[each][0]) is not None
        )
        if wider and all(outcomes[each] == outcomes[index] for each in (*between, wider)):
            continue
        support = _weakest([part.support for part in applying if part.support])
        is_exception = any(not part.keys and part.support for part in applying)
        for chance, keys in outcomes[index]:
            if keys or is_exception:
                yield _rule(on, underfoot, context, keys, chance), support


def _can_enter(context: Context, applying: list[Part], world: World) -> bool:
    """Whether the agent is known to enter a tile in a context. Any rule on "enter" would let it in.

    A declared rule shows that it does, and so does a finding about the entry, its ending or its reward.
    """
    is_walkable = declared_traits(context.get("tile", ANYTHING), world).get("walkable")
    return bool(is_walkable) or any(part.aspect in ("", "walkable", "ends", "reward") for part in applying)


def _outcomes(
    on: str, context: Context, applying: list[Part], world: World
) -> list[tuple[float, dict[str, Any]]]:
    """The probability and the keys of each rule for a context. The last has the probability 1."""
    certain = dict(next((part.keys for part in applying if not part.aspect), {}))
    random: list[tuple[float, dict[str, Any], set[str]]] = []
    for aspect in dict.fromkeys(part.aspect for part in applying if part.aspect):
        remaining = 1.0
        for part in (part for part in applying if part.aspect == aspect):
            if part.chance == 1:
                certain = _joined(certain, part.keys, {aspect})
                break
            share, remaining = remaining * part.chance, remaining * (1 - part.chance)
            alike = next(
                (each for each in random if aspect not in each[2] and abs(each[0] - share) < _SAME_CHANCE),
                None,
            )
            if alike:
                alike[1].update(part.keys)
                alike[2].add(aspect)
            else:
                random.append((share, dict(part.keys), {aspect}))
    traits = declared_traits(context.get("tile", ANYTHING), world)
    if on == "lift" and not traits.get("portable"):
        certain = {"hand": "nothing"} | certain  # without this key, a rule lifts its tile
    if (
        on == "enter"
        and traits.get("deadly")
        and len(context) > 1
        and all(part.aspect != "ends" for part in applying)
    ):
        certain["ends"] = "lost"  # a condition would make the tile safe
    scale = max(sum(share for share, _, _ in random), 1)
    shares = [
        (max(_rounded_down(share / scale), 0.01), _joined(certain, keys, aspects))
        for share, keys, aspects in random
    ]
    return [(chance, _without_idle_lasts(keys)) for chance, keys in (*shares, (1, certain))]


def _rounded_down(share: float) -> float:
    """To two places, so that the shares of one draw never add up to more than 1."""
    return math.floor(100 * share + 1e-6) / 100


def _joined(keys: dict[str, Any], more: dict[str, Any], aspects: set[str]) -> dict[str, Any]:
    """A rule's keys merged with `more`, which replaces its effects on `aspects`.

    The amounts of several counters form one list.
    """
    replaced = {key for aspect in aspects for key in _KEYS_OF_ASPECT.get(aspect, (aspect,))}
    keys = {key: value for key, value in keys.items() if key not in replaced}
    lists = {
        key: tuple((dict(amounts(keys[key])) | dict(amounts(more[key]))).items())
        for key in COUNTER_KEYS
        if key in keys and key in more
    }
    return keys | more | lists


def _without_idle_lasts(keys: dict[str, Any]) -> dict[str, Any]:
    """The keys without `lasts`, if no tile changes."""
    changes_tile = keys.keys() & {"becomes", "beside_becomes", "every", "pushes"}
    return keys if changes_tile else {key: value for key, value in keys.items() if key != "lasts"}


def _rule(on: str, underfoot: bool, context: Context, keys: dict[str, Any], chance: float) -> Rule:
    fields: dict[str, Any] = {
        key: text_of(value, key) if key in _CLASS_KEYS else value
        for key, value in context.items()
        if isinstance(key, str)
    }
    for key in ("count", "below"):
        if bounds := tuple(sorted((each[1], bound) for each, bound in context.items() if each[0] == key)):
            fields[key] = bounds
    fields |= keys
    for key in fields.keys() & set(COUNTER_KEYS):
        if isinstance(fields[key], tuple) and [name for name, _ in fields[key]] == [""]:
            fields[key] = fields[key][0][1]
    if fields.get("pushes") and fields.get("beside") == "empty" and "beside_becomes" not in fields:
        del fields["beside"]
    return Rule(on, underfoot=underfoot, chance=None if chance == 1 else chance, **fields)


def _conjunction(one: Context, other: Context) -> Context | None:
    """The context in which both hold, or None if they cannot."""
    both = one | other
    for key in sorted(one.keys() & other.keys(), key=lambda key: key != "tile"):
        first, second = one[key], other[key]
        if isinstance(key, tuple):
            both[key] = max(first, second) if key[0] == "count" else min(first, second)
        elif key in _CLASS_KEYS:
            if (key, first.kind or second.kind) == ("holding", "empty") and ANYTHING in (first, second):
                return None
            if key != "tile" and SAME in (first.colour, second.colour) and first.colour != second.colour:
                # With a colour of its own as well, "same" says that the rule's tile has that colour.
                colour = first.colour if second.colour == SAME else second.colour
                if (
                    colour
                    and (subject := _class_of_both(both.get("tile", ANYTHING), Tile(colour=colour))) is None
                ):
                    return None
                first, second = (each._replace(colour=SAME) for each in (first, second))
                both |= {"tile": subject} if colour else {}
            if (tile := _class_of_both(first, second)) is None:
                return None
            both[key] = tile
        elif first != second:
            return None
    is_possible = all(
        both.get(("below", key[1]), bound + 1) > bound for key, bound in both.items() if key[0] == "count"
    )
    return both if is_possible else None


def _class_of_both(first: Tile, second: Tile) -> Tile | None:
    if any(one and other and one != other for one, other in zip(first, second, strict=True)):
        return None
    return Tile(*(one or other for one, other in zip(first, second, strict=True)))


def _implies(narrow: Context, wide: Context) -> bool:
    return _conjunction(narrow, wide) == narrow
