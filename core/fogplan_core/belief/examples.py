"""The learner's evidence: outcomes that were observed, each with the events that may have caused it."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated, Any, NamedTuple, TypeAlias

from annotated_types import Interval, MaxLen

from fogplan_core.limits import MAX_ACTIONS, MAX_CAUSES, MAX_DELAY, MAX_STEP
from fogplan_core.world.legend import converted
from fogplan_core.world.names import ANYTHING, Names
from fogplan_core.world.rows import Cell, Heading, Name, Row, Rule, non_default_fields
from fogplan_core.world.tiles import COLOUR_NAMES, Tile

# An aspect is one question about an event's outcome. Most are named after the key of a rule or a trait that
# answers it. These keys all answer the aspect "motion".
MOTION_KEYS = "stride", "slides", "carries", "offset", "lands_on", "veers", "mirrors"
RULE_ASPECTS = "motion", "pushes", "becomes", "beside_becomes", "hand", "turns_into", "ends"
# The aspects that a trait answers, each with the event that shows it. "move" is a tile's own move.
TRAIT_EVENTS = {
    "walkable": "enter",
    "opaque": "enter",
    "portable": "lift",
    "tries": "toggle",
    "moves": "move",
}
NO_EVENT = ""  # the cause of a change that happens by itself

_Count: TypeAlias = Annotated[int, Interval(ge=0, le=MAX_STEP)]
_Delay: TypeAlias = Annotated[int, Interval(ge=0, le=MAX_DELAY)]
_ActionNames: TypeAlias = Annotated[tuple[Name, ...], MaxLen(16)]
EventClass: TypeAlias = tuple[str, str]  # an event's name, and the type of its tile


@dataclass(frozen=True, slots=True, eq=False)
class Occasion:
    """When and where an event happened, and what came before it in the episode."""

    time: int  # the number of the step, from 1
    at: Cell | None  # counted from the start; None if the agent was lost
    counts: dict[EventClass, int]  # of the earlier events
    latest: dict[EventClass, int]  # the time of the last of each
    counters: dict[str, int]  # as the observation showed them


class Event(NamedTuple):
    """One event, with all that a rule's conditions could ask about it. A blank part is unknown."""

    on: Name
    tile: Tile
    holding: Tile = ANYTHING
    beside: Tile = ANYTHING
    side: Heading = ""
    underfoot: bool = False
    # For "near": the tile was put down next to the agent. Only a rule that names a side applies to that.
    put_down: bool = False
    # The event has now happened on all the tiles of this colour and type (1), of this type (2), or of every
    # type (3).
    last: Annotated[int, Interval(ge=0, le=3)] = 0
    occasion: Occasion | None = None  # only recorded episodes give one, so a belief holds none


class Effect(NamedTuple):
    """One key of a rule or one trait, with its value."""

    key: Name = ""
    value: Any = None
    after: _Delay = 0


NO_EFFECT = Effect()


class Cause(NamedTuple):
    """An event, and the effects of it that would each give the outcome that was observed."""

    event: Event
    aspect: Name
    effects: Annotated[tuple[Effect, ...], MaxLen(24)]  # with NO_EFFECT if nothing need have happened
    target: Tile = ANYTHING  # the tile that changed or, elsewhere, did not
    # The steps after the event between which the change came. Without a change, none had come by `latest`.
    earliest: _Delay = 0
    latest: _Delay = 0


class Example(NamedTuple):
    """One observed outcome, with every event that may have caused it.

    The first cause says whether it is a change. A non-change has no other, except that a failed entry lists
    the motions that could have kept the agent in place.
    """

    causes: Annotated[tuple[Cause, ...], MaxLen(MAX_CAUSES)]
    slips: _ActionNames = ()  # the actions that would look the same, had one run in place of the one sent
    times: _Count = 1

    @property
    def is_change(self) -> bool:
        return NO_EFFECT not in self.causes[0].effects


class ActionCount(NamedTuple):
    """How often one of the environment's action numbers had an outcome that only some actions give."""

    number: Annotated[int, Interval(ge=0, lt=MAX_ACTIONS)]
    actions: _ActionNames
    is_change: bool  # something was seen to happen
    times: _Count = 1


def effects_in(row: Row) -> dict[str, Effect]:
    """A row's effect on each aspect that it answers."""
    effects, delay = {}, getattr(row, "after", 0) or 0
    for key, value in non_default_fields(row).items():
        aspect = "motion" if key in MOTION_KEYS else key
        if key == "deadly":
            effects["ends"] = Effect("ends", "lost") if value else NO_EFFECT
        elif aspect in (RULE_ASPECTS if isinstance(row, Rule) else TRAIT_EVENTS):
            effects[aspect] = Effect(key, value, delay) if value else NO_EFFECT
        elif key in ("reward", "lasts"):
            effects[key] = Effect(key, True, value) if key == "lasts" else Effect(key, value)  # type: ignore[arg-type]
    return effects


def examples_stating(row: Row, names: Names, count: int) -> Iterator[Example]:
    """Examples from which a row would be learned. They stand in for evidence that a belief does not have."""
    subject = names.read(row.tile)
    rule = row if isinstance(row, Rule) else Rule("enter")
    effects = effects_in(row) or ({"becomes": NO_EFFECT, "ends": NO_EFFECT} if row is rule else {})
    for colour in (subject.colour,) if subject.colour else COLOUR_NAMES[:2]:
        tile = converted(subject._replace(colour=colour), Tile("empty"), subject)
        holding, beside, target = (
            converted(names.read(text), ANYTHING, Tile(colour=colour)) if text else ANYTHING
            for text in (rule.holding, rule.beside, rule.every)
        )
        for aspect, effect in effects.items():
            if aspect in ("reward", "lasts"):
                continue
            event = Event(TRAIT_EVENTS.get(aspect, rule.on), tile, holding, beside, rule.side)
            yield Example(
                (Cause(event, aspect, (effect,), target if aspect == "turns_into" else ANYTHING),),
                times=count,
            )
