"""Induces rules from examples: for each effect, the most general rule that no example contradicts.

A rule that is too general is soon used in a plan, and is narrowed when that fails.
"""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import product

from fogplan_core.belief.ledger import Example, Support
from fogplan_core.world.legend import converted, is_of_class
from fogplan_core.world.model import World
from fogplan_core.world.names import SAME
from fogplan_core.world.presets import PRESETS
from fogplan_core.world.rows import Row, Rule, Traits, non_default_fields
from fogplan_core.world.tiles import Tile

CONDITIONS = ("on", "tile", "holding", "beside", "side")
# Each product, with the condition that names what it is made from.
_PRODUCTS = {
    "becomes": "tile",
    "hand": "holding",
    "beside_becomes": "beside",
    "turns_into": "every",
    "lands_on": "tile",
}
_PLAIN_EFFECTS = ("pushes", "stride", "slides", "carries", "offset", "mirrors", "ends")
_TRAIT_EVENTS = {"walkable": "enter", "deadly": "enter", "portable": "lift"}
_EMPTY = Tile("empty")


@lru_cache(maxsize=1 << 13)
def has_effect(rule: Rule) -> bool:
    return any(getattr(rule, field) for field in (*_PRODUCTS, *_PLAIN_EFFECTS))


@lru_cache(maxsize=1 << 13)
def subjects_of(row: Row, world: World) -> object:
    """The event and types that a row is about. Examples bear on a row only if these are the same."""
    read = world.names.read
    if isinstance(row, Traits):
        events = {event for trait, event in _TRAIT_EVENTS.items() if getattr(row, trait) is not None}
        return (events.pop(), frozenset([read(row.tile).kind])) if events else None
    if row.on in ("step", "turn"):
        return row.on
    return row.on, frozenset(
        read(each).kind for each in (row.tile, row.beside if row.on == "meet" else row.tile)
    )


def induce(examples: Sequence[Example], world: World) -> dict[Row, Support]:
    """The rows that explain the examples, each with its support. Later rows take precedence."""
    rules: list[Rule] = []
    for example in sorted(examples, key=lambda each: not has_effect(each.rule)):
        covered = any(_predicts(rule, example.rule, world) for rule in rules)
        if not example.usual and not covered:
            candidates = _generalisations(example.rule, world)
            rules.append(
                next((each for each in candidates if _is_supported(each, examples, world)), example.rule)
            )
    rows: dict[Row, Support] = {}
    for rule in sorted(rules, key=lambda rule: len(non_default_fields(rule).keys() & set(CONDITIONS))):
        backers = [each for each in examples if _predicts(rule, each.rule, world)]
        support = Support(sum(each.confirmed for each in backers), max(each.contradicted for each in backers))
        rows |= dict.fromkeys(_as_rows(rule, world), support)
    return rows


def _as_rows(rule: Rule, world: World) -> Iterator[Row]:
    """The rows that state a rule. What holds of a tile unconditionally becomes a trait."""
    rule = rule if rule.turns_into else rule._replace(every="")
    rule = rule._replace(becomes="") if rule.becomes == rule.tile else rule
    if not rule.holding and not rule.side and rule.on in ("enter", "lift"):
        if rule.on == "lift":
            yield from [Traits(rule.tile, portable=True)] * (
                world.names.read(rule.tile).kind not in _portable_kinds(world)
            )
        elif rule.ends == "lost":
            yield Traits(rule.tile, deadly=True)
            rule = rule._replace(ends="")
        else:
            yield Traits(
                rule.tile, walkable=True, deadly=False if world.names.read(rule.tile).kind == "lava" else None
            )
        if not has_effect(rule):
            return
    yield rule


def _portable_kinds(world: World) -> set[str]:
    return {row.tile for row in world.parts.tiles if row.portable}


def _moves(rule: Rule) -> bool:
    return bool(rule.slides or rule.carries or rule.lands_on or rule.offset)


def _is_supported(rule: Rule, examples: Sequence[Example], world: World) -> bool:
    """Whether no example contradicts a rule, and there are enough colours among them to generalise over."""
    verdicts = [(_predicts(rule, each.rule, world), each.rule) for each in examples]
    # Rooms look alike, so a jump or a slide may once have been taken for a plain step.
    excused = [
        each.rule for each in examples if each.confirmed == 1 and not has_effect(each.rule) and _moves(rule)
    ]
    if any(verdict is False and example not in excused for verdict, example in verdicts):
        return False
    read = world.names.read
    partners = {read(example.beside or "empty").colour for verdict, example in verdicts if verdict}
    if rule.on == "meet" and not read(rule.beside).colour and len(partners) < 2:
        return False
    if read(rule.tile).colour or rule.on in ("step", "turn"):
        return True
    # Among things that come in many colours, and floors, the colour may be the whole meaning.
    backers = {read(example.tile).colour for verdict, example in verdicts if verdict}
    many_coloured = {row.tile for row in PRESETS[world.declared.base].tiles if row.portable or row.walkable}
    keeps_colours = all(
        read(getattr(rule, field) or "anything").colour in ("", SAME) for field in (*_PRODUCTS, "holding")
    )
    other_tool = bool(rule.only)
    return len(backers) > 1 or (
        keeps_colours and not other_tool and read(rule.tile).kind not in many_coloured and rule.on != "meet"
    )


@lru_cache(maxsize=1 << 15)
def _predicts(rule: Rule, example: Rule, world: World) -> bool | None:
    """Whether the rule gives the example's effect; None if it says nothing of it."""
    read = world.names.read
    subject = read(example.tile)
    if rule.side not in ("", example.side):
        return None
    for field in ("tile", "holding", "beside"):
        wanted, found = getattr(rule, field), read(getattr(example, field) or "empty")
        if wanted and not (
            is_of_class(found, read(wanted), subject)
            and (field, wanted, found) != ("holding", "anything", _EMPTY)
        ):
            return None
    if any(getattr(rule, field) != getattr(example, field) for field in _PLAIN_EFFECTS):
        return False
    for field, source in _PRODUCTS.items():
        made, was = getattr(rule, field), read(getattr(example, source) or "empty")
        if field == "turns_into":
            if not example.every or (rule.every and read(rule.every)[::2] != was[::2]):
                continue
            made = made if rule.every and is_of_class(was, read(rule.every), subject) else ""
        was = subject if was == _EMPTY and field == "hand" else was
        seen = getattr(example, field)
        if (example.on, field) == ("enter", "becomes"):
            # The ground under the agent is hidden, so an example says what became of it only once seen.
            made, seen = (made or example.tile, seen) if seen else ("", "")
        if bool(made) != bool(seen) or (
            made and converted(read(made), was, subject) != converted(read(seen), was, subject)
        ):
            return False
    return True


@lru_cache(maxsize=1 << 10)
def _generalisations(example: Rule, world: World) -> list[Rule]:
    """The rules that could explain an example, from the most general to the example itself."""
    read = world.names.read
    subject, held = read(example.tile), read(example.holding or "empty")
    tiles = ["anything"] * (example.on == "step") + [str(subject._replace(colour="")), example.tile]
    hands = [""] * (not example.hand or held == _EMPTY or example.on == "lift")
    hands = (
        []
        if example.only or example.on == "drop" or (subject.state == "locked" and example.becomes)
        else hands
    )
    hands += ["anything"] * (example.on == "step" and held != _EMPTY) + _classes(
        example.holding, subject, world
    )
    # A push is onto an empty cell unless the rule says otherwise, and only "meet" is always about two things.
    needs_beside = (
        example.on == "meet" or example.beside_becomes or (example.pushes and example.beside != "empty")
    )
    besides = [""] * (not needs_beside) + _classes(example.beside, subject, world)
    everys = _classes(example.every, subject, world)
    rules = (
        example._replace(tile=tile, holding=holding, beside=beside, side=side, every=every)
        for side, tile, holding, beside, every in product(("", example.side), tiles, hands, besides, everys)
    )
    forms = (form for rule in rules for form in (_with_relative_products(rule, example, world), rule))
    return [rule for rule in dict.fromkeys(forms) if not _says_same_needlessly(rule, world)]


def _says_same_needlessly(rule: Rule, world: World) -> bool:
    """Whether a rule uses the colour "same" although its own tile's colour is given."""
    return (
        bool(world.names.read(rule.tile).colour)
        and SAME in f"{rule.holding} {rule.beside} {rule.every}".split()
    )


def _classes(text: str, subject: Tile, world: World) -> list[str]:
    """The classes that hold an example's tile, in the order in which they are tried."""
    tile = world.names.read(text or "empty")
    if tile == _EMPTY:
        return [text]
    return [str(tile._replace(colour=SAME))] * (tile.colour == subject.colour) + [
        str(tile._replace(colour="")),
        text,
    ]


def _with_relative_products(rule: Rule, example: Rule, world: World) -> Rule:
    """The rule with its products' colours given as unchanged or "same", where the example allows that."""
    read, subject = world.names.read, world.names.read(example.tile)
    for field, source in _PRODUCTS.items():
        made, was = read(getattr(example, field) or "empty"), read(getattr(example, source) or "empty")
        kept = made.colour == was.colour and field != "lands_on"
        # Where the tile's colour is given, only what it changes elsewhere may be of other colours.
        is_open = not read(rule.tile).colour or (kept and field == "turns_into")
        if made != _EMPTY and made.colour in (was.colour, subject.colour) and is_open:
            rule = rule._replace(**{field: str(made._replace(colour="" if kept else SAME))})  # type: ignore[arg-type]
    return rule
