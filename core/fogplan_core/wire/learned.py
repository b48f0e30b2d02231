"""Converts the learned rows and the `LearnedModel` to and from JSON, checked by their annotations."""

import json
from functools import cache
from typing import Annotated, Any, NamedTuple

from annotated_types import MaxLen

from fogplan_core.belief.ledger import LearnedModel, Ledger
from fogplan_core.errors import InvalidInput
from fogplan_core.limits import MAX_RULES
from fogplan_core.wire.sized_cache import SizedCache
from fogplan_core.wire.validation import at_most, field_path
from fogplan_core.world.model import World
from fogplan_core.world.rows import Row, non_default_fields
from fogplan_core.world.validity import checked_classes, checked_row

MAX_LEARNED_BYTES = 256 << 10


class _Learned(NamedTuple):
    rules: Annotated[tuple[Row, ...], MaxLen(MAX_RULES)] = ()
    lore: LearnedModel = LearnedModel()  # the key in stored beliefs


def encode_learned(ledger: Ledger) -> str:
    return json.dumps(_plain(_Learned(ledger.rules, ledger.model)), separators=(",", ":"))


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
        rules, model = _adapter().validate_json(text)
    except ValueError as invalid:
        error = invalid.errors()[0]  # type: ignore[attr-defined]
        place = ".".join(str(part)[:40] for part in error["loc"])
        raise InvalidInput("learned", f"{place}: {error['msg']}" if place else error["msg"]) from None
    for index, row in enumerate(rules):
        with field_path(f"learned.rules[{index}]"):
            checked_row(row, world.names)
    # An example need not be a valid rule. It may record an effect that a lever was seen not to have.
    for index, example in enumerate(model.examples):
        with field_path(f"learned.lore.examples[{index}]"):
            checked_classes(example.rule, world.names)
    return Ledger(rules=rules, model=model)


@cache
def _adapter() -> Any:
    # Imported here, so that an episode in which nothing is learned never loads pydantic.
    from pydantic import TypeAdapter

    return TypeAdapter(_Learned)
