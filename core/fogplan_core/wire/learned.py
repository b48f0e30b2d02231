"""Converts the learned rows and the `LearnedModel` to and from JSON, checked by their annotations."""

import json
from functools import cache, lru_cache
from typing import Annotated, Any, NamedTuple

from annotated_types import MaxLen

from fogplan_core.belief.examples import (
    NO_EFFECT,
    NO_EVENT,
    RULE_ASPECTS,
    TRAIT_EVENTS,
    Effect,
    Example,
    effects_in,
)
from fogplan_core.belief.ledger import LearnedModel, Ledger
from fogplan_core.errors import InvalidInput
from fogplan_core.limits import MAX_RULES
from fogplan_core.wire.old_formats import OldModel, upgraded_model
from fogplan_core.wire.sized_cache import SizedCache
from fogplan_core.wire.validation import at_most, field_path
from fogplan_core.world.model import World
from fogplan_core.world.names import Names
from fogplan_core.world.rows import Row, Rule, non_default_fields
from fogplan_core.world.validity import checked_classes, checked_row

MAX_LEARNED_BYTES = 256 << 10


class _Learned(NamedTuple):
    rules: Annotated[tuple[Row, ...], MaxLen(MAX_RULES)] = ()
    model: LearnedModel = LearnedModel()
    lore: OldModel | None = None  # what format 2 has in place of `model`


def encode_learned(ledger: Ledger) -> str:
    return json.dumps(_plain(_Learned(ledger.rules, ledger.model)), separators=(",", ":"))


@lru_cache(maxsize=1 << 12)
def stored_size(example: Example) -> int:
    """The bytes that an example takes in `encode_learned`."""
    return len(json.dumps(_plain(example), separators=(",", ":"))) + 1


def _plain(value: Any) -> Any:
    """The value as JSON data. A named tuple with defaults becomes an object of its non-default fields."""
    if getattr(value, "_field_defaults", None):
        return {name: _plain(part) for name, part in non_default_fields(value).items()}
    return [_plain(part) for part in value] if isinstance(value, tuple) else value


@SizedCache
def decode_learned(text: str, world: World) -> Ledger:
    """A ledger with only `rules` and `model`. Raises InvalidInput."""
    at_most("learned", text, MAX_LEARNED_BYTES)
    try:
        rules, model, old_model = _adapter().validate_json(text)
    except ValueError as invalid:
        error = invalid.errors()[0]  # type: ignore[attr-defined]
        place = ".".join(str(part)[:40] for part in error["loc"])
        raise InvalidInput("learned", f"{place}: {error['msg']}" if place else error["msg"]) from None
    for index, row in enumerate(rules):
        with field_path(f"learned.rules[{index}]"):
            checked_row(row, world.names)
    if old_model:
        model = upgraded_model(old_model, world.names)
    for index, example in enumerate(model.examples):
        with field_path(f"learned.model.examples[{index}]"):
            _check_example(example, world.names)
    return Ledger(rules=rules, model=model._replace(examples=tuple(map(_hashable, model.examples))))


def _check_example(example: Example, names: Names) -> None:
    """Raise InvalidInput unless each of the example's causes could be part of a valid row."""
    if not example.causes or any(cause.event.occasion for cause in example.causes):
        raise InvalidInput("causes", "it needs at least one, and none may have an occasion")
    for event, aspect, effects, target, *_ in example.causes:
        if aspect not in (*RULE_ASPECTS, *TRAIT_EVENTS) or not effects:
            raise InvalidInput("causes", "each needs a known aspect, and an effect")
        on = "enter" if event.on in (NO_EVENT, "move") else event.on
        if (
            not event.tile.kind
            or TRAIT_EVENTS.get(aspect, on) not in (event.on, on)
            or event.on == "move" != TRAIT_EVENTS.get(aspect)
        ):
            raise InvalidInput("causes", "an event needs a tile, and must fit the aspect")
        for tile in (event.tile, event.holding, event.beside, target):
            if names.read(checked_classes(Rule(on, str(tile)), names).tile) != tile:
                raise InvalidInput("causes", f"{tile} is not a tile")
        for effect in effects:
            if effect != NO_EFFECT:
                _check_effect(aspect, effect.key, json.dumps(effect.value), names)


@lru_cache(maxsize=4096)
def _check_effect(aspect: str, key: str, value: str, names: Names) -> None:
    """`value` is JSON."""
    subject = '"tile":"key"' if aspect in TRAIT_EVENTS else '"on":"enter"'
    try:
        (row,), *_ = _adapter().validate_json(
            f'{{"rules":[{{{subject},{json.dumps(key)}:{value}}}]}}', strict=True
        )
    except ValueError:
        raise InvalidInput("causes", f"{key[:40]!r} cannot have that value") from None
    if aspect not in effects_in(checked_classes(row, names)):
        raise InvalidInput("causes", f"{key!r} does not answer {aspect!r}")


def _hashable(example: Example) -> Example:
    """The example with a tuple for each effect's value that JSON has made a list."""

    def frozen(effect: Effect) -> Effect:
        return effect._replace(value=tuple(effect.value)) if isinstance(effect.value, list) else effect

    causes = (cause._replace(effects=tuple(map(frozen, cause.effects))) for cause in example.causes)
    return example._replace(causes=tuple(causes))


@cache
def _adapter() -> Any:
    # Imported here, so that an episode in which nothing is learned never loads pydantic.
    from pydantic import TypeAdapter

    return TypeAdapter(_Learned)
