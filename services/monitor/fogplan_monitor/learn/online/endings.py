"""Examples of what has ended an episode or has not, as far as the caller has said."""

from collections.abc import Iterator

from fogplan_core.belief.examples import NO_EFFECT, Cause, Effect, Event, Example
from fogplan_core.goal import Verb
from fogplan_core.goal.compiling import compile_goal
from fogplan_core.inputs import GOES_ON, LOST, MAYBE_ENDED, REWARDED, WON
from fogplan_core.world import tables as t
from fogplan_monitor.diagnosis import Diagnosis
from fogplan_monitor.learn.proposals.outcomes import is_wrong_choice, outcome_examples
from fogplan_monitor.learn.step import EMPTY, Occurrence, Step


def ending_examples(diagnosis: Diagnosis, step: Step, occurrences: list[Occurrence]) -> Iterator[Example]:
    belief, outcome, goal = diagnosis.belief, diagnosis.seen.outcome, diagnosis.belief.goal
    has_mission = bool(goal.stages) and goal.clauses[0].verb != Verb.WIN and not belief.ledger.model.goal
    if outcome == WON and not has_mission:
        events = [_with_last(diagnosis, each) for each in occurrences]
        yield from outcome_examples(events, "ends", (Effect("ends", "won"),))
    elif outcome == LOST and not is_wrong_choice(occurrences):
        events = [each for each in occurrences if each.event.on not in ("near", "step", "turn", "drop")]
        yield from outcome_examples(events, "ends", (Effect("ends", "lost"),))
    elif outcome == MAYBE_ENDED and _is_first_entry(diagnosis):
        events = [each for each in occurrences if each.event.on == "enter"]
        yield from outcome_examples(events, "ends", (Effect("ends", "lost"),))
    elif outcome in (GOES_ON, REWARDED):
        yield from outcome_examples(
            (each for each in occurrences if _is_survived(step, each)), "ends", (NO_EFFECT,)
        )
    if _has_stood_on_deadly_tile(diagnosis, step):
        yield Example((Cause(Event("enter", step.before(step.start[:2]), step.held), "ends", (NO_EFFECT,)),))


def _is_survived(step: Step, occurrence: Occurrence) -> bool:
    """Whether an event counts as one that did not end the episode, if no ending has been reported."""
    # A caller may not have said that the episode is over. Only its next step shows that a tile is safe.
    return not (
        occurrence.event.on == "enter" and occurrence.cell and step.has_trait(occurrence.cell, t.DEADLY)
    )


def _has_stood_on_deadly_tile(diagnosis: Diagnosis, step: Step) -> bool:
    """Whether the agent has entered a deadly tile as it is, and has acted again."""
    if not step.has_trait(step.start[:2], t.DEADLY) or not diagnosis.shows(diagnosis.expected):
        return False
    # A rule may have let the agent in, or have made the ground deadly only once the agent stood on it.
    ground = diagnosis.belief.chart.at(*step.start[:2])
    return not any(
        (row.tile == ground and row.flags & t.ADMITS) or any(now == ground for _, now in row.conversions)
        for row in diagnosis.compiled_world.ground
    )


def _with_last(diagnosis: Diagnosis, occurrence: Occurrence) -> Occurrence:
    """The occurrence, marked if its tile is the last of a class on the map."""
    event, tiles = occurrence.event, diagnosis.compiled_world.legend.tiles
    if event.on not in ("enter", "lift", "toggle") or event.tile == EMPTY:
        return occurrence
    on_map = map(tiles.__getitem__, diagnosis.belief.chart.tiles.ravel().tolist())
    alike = [each for each in on_map if (each.kind, each.state) == (event.tile.kind, event.tile.state)]
    return occurrence._replace(
        event=event._replace(last=2 if len(alike) == 1 else int(alike.count(event.tile) == 1))
    )


def _is_first_entry(diagnosis: Diagnosis) -> bool:
    """Whether the step is the first onto a tile that is not the goal. An ending there counts as a death."""
    goal, tile = diagnosis.belief.goal, diagnosis.front_before
    is_goal = not goal.stages or compile_goal(diagnosis.compiled_world, goal).task.fit[tile]
    return not is_goal and all((test.event, test.tile) != (t.ENTER, tile) for test in diagnosis.belief.tests)
