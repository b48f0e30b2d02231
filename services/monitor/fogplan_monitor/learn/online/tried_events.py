"""Reads `Belief.tests`, which has each event that was caused with its last time, as the episode's history."""

from collections.abc import Iterator, Sequence

from fogplan_core.belief import NEVER
from fogplan_core.belief.examples import NO_EFFECT, Cause, Event, Example
from fogplan_core.belief.parts import OUT_OF_REACH
from fogplan_core.world.actions import HEADING_NAMES
from fogplan_core.world.names import ANYTHING
from fogplan_core.world.tables import EVENT_NAMES
from fogplan_core.world.tiles import Tile
from fogplan_monitor.diagnosis import Diagnosis
from fogplan_monitor.learn.online.evidence import topic_of
from fogplan_monitor.learn.proposals.tiles import Sighting
from fogplan_monitor.learn.step import Occurrence, meeting

_UNSEEN_SLIPS = (
    "done",
    "drop",
    "pickup",
    "toggle",
)  # any of these may have run in place of an action on a tile


def tried_events(diagnosis: Diagnosis) -> list[Occurrence]:
    """In the order of their last times, which is NEVER for those of earlier episodes."""
    tiles, found = diagnosis.compiled_world.legend.tiles, []
    for event, tile, other, sides, time in sorted(diagnosis.belief.tests, key=lambda test: test.step):
        on = EVENT_NAMES[event] if event < OUT_OF_REACH else ""
        headings = [side for side in range(4) if sides >> side & 1]
        if on == "meet":
            found += [Occurrence(meeting(tiles[tile], tiles[other], side), time) for side in headings]
        elif on == "near":
            found += [Occurrence(Event(on, tiles[tile], side=HEADING_NAMES[side]), time) for side in headings]  # type: ignore[arg-type]
        elif on == "enter":
            found.append(Occurrence(Event(on, tiles[tile]), time))
        elif on:
            found.append(Occurrence(Event(on, tiles[tile], tiles[other]), time, slips=_UNSEEN_SLIPS))
    return found


def counterexamples(
    cause: Cause, tried: Sequence[Occurrence], known: Sequence[Example], changes: Sequence[Sighting]
) -> Iterator[Example]:
    """Examples that earlier events of a new cause's topic did not have its effect.

    They limit how far a rule for it goes. An event that is `known` from an example is left to that one.
    """
    target = _remote_target(cause)
    causes = (other for each in known for other in each.causes)
    recorded = {
        _as_recorded(each.event)
        for each in causes
        if (each.aspect, _remote_target(each)) == (cause.aspect, target)
    }
    last_unchanged = max((each.first for each in changes if each.was == target), default=NEVER)
    for event, time, _, _, slips in tried:
        if cause.aspect == "turns_into":
            would_have_shown = NEVER < time <= last_unchanged
        else:
            # The agent does not see what becomes of the tile that it enters.
            would_have_shown = cause.aspect == "ends" or (
                cause.aspect.endswith("becomes") and event.on != "enter"
            )
        # An event that has now won on the last of its tiles did not win on the others.
        is_new = _as_recorded(event) not in recorded or (cause.event.last and time != NEVER)
        idle = Cause(event, cause.aspect, (NO_EFFECT,), target)
        if would_have_shown and is_new and topic_of(idle) == topic_of(cause):
            yield Example((idle,), slips)


def _remote_target(cause: Cause) -> Tile:
    return cause.target if cause.aspect == "turns_into" else ANYTHING


def _as_recorded(event: Event) -> tuple[object, ...]:
    """The parts of an event that `Belief.tests` records."""
    if event.on in ("near", "meet"):
        return event.on, event.tile, event.side, event.beside if event.on == "meet" else None
    return event.on, event.tile, None if event.on == "enter" else event.holding
