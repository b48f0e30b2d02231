"""Turns what a step showed into examples. Each kind of effect proposes how it could explain that."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

from fogplan_core.belief.examples import Cause, Example
from fogplan_monitor.learn.proposals.moves import entry_examples, motion_examples
from fogplan_monitor.learn.proposals.tiles import Sighting, change_examples, hand_examples
from fogplan_monitor.learn.step import Cell, Occurrence, Step


def examples_of(
    step: Step,
    occurrences: Sequence[Occurrence],
    changes: Iterable[Sighting],
    earlier: Sequence[Occurrence],
    undoing: Mapping[Cell, tuple[Cause, ...]],
) -> Iterator[Example]:
    """The examples of how a step moved the agent and changed the hand, and of the changes that it showed.

    `undoing` has further causes for the cells that have got an earlier tile back.
    """
    yield from motion_examples(step, occurrences)
    yield from entry_examples(step, occurrences)
    yield from hand_examples(step, occurrences)
    yield from change_examples(step, changes, (*earlier, *occurrences), undoing)
