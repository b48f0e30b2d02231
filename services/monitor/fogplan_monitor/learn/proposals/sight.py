"""The proposal that a tile which can be entered blocks the sight of an agent that stands on it."""

from collections.abc import Iterator

from fogplan_core.belief.examples import NO_EFFECT, Cause, Effect, Event, Example
from fogplan_monitor.learn.step import EMPTY, Step


def sight_examples(step: Step) -> Iterator[Example]:
    """An example of whether the cell ahead is in view, if the agent has just entered a known tile."""
    if step.end and step.has_moved and not step.has_pushed:
        tile = step.before(step.end[:2])
        if tile.kind and tile != EMPTY:
            effect = NO_EFFECT if step.after(step.end.front) else Effect("opaque", True)
            yield Example((Cause(Event("enter", tile), "opaque", (effect,)),))
