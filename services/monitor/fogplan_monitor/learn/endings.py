"""Attributes the end of an episode to the events of its last step."""

from fogplan_core.goal import Verb
from fogplan_core.goal.compiling import compile_goal
from fogplan_core.inputs import GOES_ON, LOST, MAYBE_ENDED, WON
from fogplan_core.world import tables as t
from fogplan_core.world.rows import Ending
from fogplan_core.world.tiles import KIND_NAMES
from fogplan_monitor.diagnosis import Diagnosis
from fogplan_monitor.learn.events import Event
from fogplan_monitor.learn.goal import learn_all_of_them


def with_outcome(diagnosis: Diagnosis, events: list[Event]) -> list[Event]:
    """The step's events, with the ending added to those that probably caused it.

    Those are the events whose rules predict an ending, or else the ones that have never been tried.
    """
    outcome, goal = diagnosis.seen.outcome, diagnosis.belief.goal
    own_goal = goal.stages and goal.clauses[0].verb != Verb.WIN
    ending: Ending = "won" if outcome == WON and not own_goal else "lost" if outcome == LOST else ""
    if outcome == MAYBE_ENDED and any(_is_first_entry(diagnosis, event) for event in events[:1]):
        ending = "lost"
    blamed = [event for event in events if predicted_flags(diagnosis, event) & (t.WINS | t.LOSES)]
    if not ending:
        # Unless the episode is known to have gone on, an ending that was foretold may have come.
        return events if outcome == GOES_ON or not blamed else []
    suspects = (
        blamed
        or [event for event in events if not _was_tested(diagnosis, event) and event.happened]
        or events
    )
    if ending == "lost":
        suspects = [event for event in suspects[:1] if _may_be_fatal(diagnosis, event)]
    elif len(suspects) == 1 and learn_all_of_them(diagnosis, suspects[0].event, suspects[0].tile):
        return []
    return [
        event._replace(rule=event.rule._replace(ends=ending), happened=True) if event in suspects else event
        for event in events
    ]


def _is_first_entry(diagnosis: Diagnosis, event: Event) -> bool:
    """Whether the event enters a tile for the first time. An ending on such a step is taken for a death."""
    compiled_world, goal = diagnosis.compiled_world, diagnosis.belief.goal
    is_goal = not goal.stages or compile_goal(compiled_world, goal).task.fit[event.tile]
    return event.event == t.ENTER and not is_goal and not _was_tested(diagnosis, event)


def _may_be_fatal(diagnosis: Diagnosis, event: Event) -> bool:
    """Whether a loss may be learned as this event's effect.

    A wrong pickup or toggle of one of MiniGrid's own things fails a mission, and is no rule of the world.
    """
    is_stock = diagnosis.compiled_world.legend.tiles[event.tile].kind in KIND_NAMES
    return not diagnosis.compiled_world.traits[event.tile] & t.ENDS and (
        event.event == t.ENTER or not is_stock
    )


def _was_tested(diagnosis: Diagnosis, event: Event) -> bool:
    wanted = {(event.tile, event.other, event.side), (event.other, event.tile, event.side ^ 2)}
    return any(
        test.event == event.event and (test.tile, test.other, side) in wanted and test.sides >> side & 1
        for test in diagnosis.belief.tests
        for side in range(4)
    )


def rules_fired(diagnosis: Diagnosis, event: Event) -> list[int]:
    """The ground rules that were predicted to fire for an event."""
    ground = diagnosis.compiled_world.ground
    return [
        index
        for index in diagnosis.expected.rules
        if (ground[index].event, ground[index].tile) == (event.event, event.tile)
        and (event.event != t.MEET or ground[index].beside == event.other)
    ]


def predicted_flags(diagnosis: Diagnosis, event: Event) -> int:
    """The flags of those rules, with LOSES if the event enters a deadly tile."""
    deadly = event.event == t.ENTER and diagnosis.expected.flags & t.LOSES
    return sum(
        {diagnosis.compiled_world.tables.rules[index].flags for index in rules_fired(diagnosis, event)}
    ) | t.LOSES * bool(deadly)
