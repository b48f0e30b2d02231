"""Proposals of the effects that any event may have had: an ending, a reward or a counter's change."""

from collections.abc import Iterable, Iterator

from fogplan_core.belief.examples import NO_EFFECT, Cause, Effect, Example
from fogplan_core.world.tiles import KIND_NAMES
from fogplan_monitor.learn.step import Occurrence

_MOVING_EVENTS = "enter", "bump", "leave", "near", "step", "turn", "tick"


def outcome_examples(
    occurrences: Iterable[Occurrence], aspect: str, effects: tuple[Effect, ...]
) -> Iterator[Example]:
    """One example that any of the events had one of the effects; with NO_EFFECT among those, one for each."""
    if NO_EFFECT in effects:
        yield from (Example((Cause(each.event, aspect, effects),), each.slips) for each in occurrences)
    elif causes := tuple(Cause(each.event, aspect, effects) for each in occurrences):
        yield Example(causes)


def is_wrong_choice(occurrences: Iterable[Occurrence]) -> bool:
    """Whether the agent has acted on one of MiniGrid's own tiles, other than by moving.

    To lose in that way fails one mission, and is no rule of the world.
    """
    return any(on not in _MOVING_EVENTS and tile.kind in KIND_NAMES for (on, tile, *_), *_ in occurrences)
