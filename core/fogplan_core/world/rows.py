"""The rows that a world is made of. Presets, users and the monitor all write these.

A class of tiles is text, such as "locked red door", "key" or "anything". In a condition or an effect,
the colour "same" is that of the rule's own tile.
"""

from collections.abc import Iterable
from functools import lru_cache
from typing import Annotated, Literal, NamedTuple, TypeAlias

from annotated_types import Interval, MaxLen

from fogplan_core.limits import (
    MAX_AMOUNT,
    MAX_CHANNELS,
    MAX_COUNTER,
    MAX_COUNTERS,
    MAX_DELAY,
    MAX_REWARD,
    MAX_STATIONS,
    MAX_VIEW_SIDE,
)
from fogplan_core.world.wording import rule_in_words, traits_in_words

MAX_STRIDE, MAX_TRIES, MAX_COST = 4, 10, 100
DRIFT_CHANCE = 0.25  # taken for the trait `drifts`, which gives no probability

Event: TypeAlias = Literal["enter", "bump", "lift", "toggle", "drop", "near", "meet", "step", "turn", "leave"]
Movement: TypeAlias = Literal["patrol", "chase", "flee", "random", "straight"]
Objective: TypeAlias = Literal["mission", "return"]
Heading: TypeAlias = Literal["", "east", "south", "west", "north"]
Ending: TypeAlias = Literal["", "won", "lost"]
Primitive: TypeAlias = Literal[
    "left",
    "right",
    "forward",
    "pickup",
    "drop",
    "toggle",
    "done",
    "east",
    "south",
    "west",
    "north",
    "nothing",
]
TileClass: TypeAlias = Annotated[str, MaxLen(80)]
_Coordinate: TypeAlias = Annotated[int, Interval(ge=-255, le=255)]
Cell: TypeAlias = tuple[_Coordinate, _Coordinate]
_Index: TypeAlias = Annotated[int, Interval(ge=0, lt=MAX_VIEW_SIDE)]
_Size: TypeAlias = Annotated[int, Interval(ge=1, le=MAX_VIEW_SIDE)]
Name: TypeAlias = Annotated[str, MaxLen(40)]
Reward: TypeAlias = Annotated[float, Interval(ge=-MAX_REWARD, le=MAX_REWARD)]
Probability: TypeAlias = Annotated[float, Interval(gt=0, le=1)]
Amount: TypeAlias = Annotated[int, Interval(ge=0, le=MAX_AMOUNT)]
# A number for each of some named counters. In its place, a plain number is about the unnamed counter.
Amounts: TypeAlias = Annotated[
    tuple[tuple[Name, Annotated[int, Interval(ge=-MAX_AMOUNT, le=MAX_AMOUNT)]], ...], MaxLen(MAX_COUNTERS)
]
_Tally: TypeAlias = Annotated[int, Interval(ge=0, le=MAX_COUNTER)]
_Delay: TypeAlias = Annotated[int, Interval(ge=1, le=MAX_DELAY)]
_Step: TypeAlias = Annotated[int, Interval(ge=0, le=MAX_DELAY)]
_Points: TypeAlias = Annotated[int, Interval(ge=1, le=MAX_AMOUNT)]
COUNTER_KEYS = "count", "below", "adds", "sets", "repeats_until"
# The keys of a rule that say when it applies.
CONDITION_KEYS = {"on", "tile", "holding", "beside", "side", "count", "below", "at", "only", "underfoot"}
CONDITION_KEYS |= {"period", "chance", "nearby"}


class Traits(NamedTuple):
    """What a class of tiles is like. None leaves a trait to the rows that come after."""

    tile: TileClass
    walkable: bool | None = None
    opaque: bool | None = None
    portable: bool | None = None
    deadly: bool | None = None
    ends: bool | None = None  # entering it ends the episode
    moves: bool | Movement | None = None  # by itself; True is in an unknown way
    doorway: bool | None = None  # it parts two rooms
    cost: Annotated[int, Interval(ge=0, le=MAX_COST)] | None = None  # of entering, on top of the step
    drifts: Literal[Heading, "anywhere"] | None = None  # may throw an agent that stands on it this way
    tries: Annotated[int, Interval(ge=1, le=MAX_TRIES)] | None = None  # toggles before one works
    reward: Reward | None = None  # paid on entering it, or on contact with one that moves
    speed: Probability | None = None  # that it moves in a step

    # These call for the hierarchical planner.
    health: _Points | None = None  # the damage that it must take before a rule about it has its effects
    damage: _Points | None = None  # that it does to the agent: from the next cell or, as a missile, on a hit
    reload: _Delay | None = None  # steps between its attacks
    lunges: bool | None = None  # it may attack in the step in which it arrives
    shoots: TileClass | None = None  # a missile, along the axis on which the agent is further away,
    range: _Size | None = None  # from at most this Manhattan distance
    among: TileClass | None = None  # it is likeliest to be found near these
    peak: tuple[_Step, _Step] | None = None  # it is commonest from the first of these steps to the second,
    period: _Delay | None = None  # in each cycle of this many
    grows: TileClass | None = None  # into this,
    after: _Delay | None = None  # after this many steps,
    within: _Size | None = None  # counting those that the agent spends at most this far away
    silently: bool | None = None  # observations go on showing it as it was
    fragile: bool | None = None  # while it grows, an entity on a neighbouring cell destroys it

    def __str__(self) -> str:
        return traits_in_words(non_default_fields(self))


class Rule(NamedTuple):
    """A trigger, conditions and effects. Of the rules whose conditions hold, the first alone applies."""

    on: Name  # an `Event`, "tick", "see", or an action of the world's own
    tile: TileClass = "anything"

    holding: TileClass = ""
    beside: TileClass = ""  # for "meet" the other thing; otherwise the cell beyond the tile
    side: Heading = ""  # the way from the agent to the tile or, for "meet", from the tile to the other
    # Each counter is at least this.
    count: _Tally | Amounts = 0  # type: ignore[assignment]
    at: Cell | None = None  # the tile's cell, counted from the start
    only: bool = False  # no later rule applies to this event and tile

    becomes: TileClass = ""  # "anything" is a tile that cannot be foretold, such as a box's content
    hand: TileClass = ""
    beside_becomes: TileClass = ""
    every: TileClass = ""  # these tiles, wherever they are,
    linked: Cell | None = None  # or only on this cell,
    turns_into: TileClass = ""  # become this
    pushes: bool = False
    stride: Annotated[int, Interval(ge=0, le=MAX_STRIDE)] = 0
    slides: bool = False
    carries: Heading = ""
    lands_on: TileClass = ""
    offset: Cell | None = None
    mirrors: bool = False  # left turns right, and right left
    adds: Annotated[int, Interval(ge=-MAX_COUNTER, le=MAX_COUNTER)] | Amounts = 0
    ends: Ending = ""
    cost: Annotated[int, Interval(ge=0, le=MAX_COST)] = 0  # further steps that it is worth avoiding
    sets: _Tally | Amounts | None = None
    veers: Literal["", "left", "right", "back"] = ""  # the step goes this way, and the heading stays
    reward: Reward = 0
    once: bool = False  # the reward is paid the first time only
    lasts: _Delay | None = None  # its changes to tiles are undone after this many further actions
    after: _Delay | None = None  # its effects come this many actions later

    # Further conditions.
    below: _Tally | Amounts | None = None  # each counter is less than this
    underfoot: bool = False  # the action is on the tile that the agent stands on, not on the one ahead
    period: _Delay | None = None  # for "tick": the number of actions so far is a multiple of this
    chance: Probability | None = None  # its share of the one draw that an event makes
    nearby: Annotated[tuple[TileClass, ...], MaxLen(MAX_STATIONS)] = ()  # each type is within one cell

    # The action goes on by itself, with its effects every `period`, until a counter has this amount.
    repeats_until: Amounts | None = None
    name: Name = ""  # what sentences call it; rules with `once` and one name pay once between them

    def __str__(self) -> str:
        return _text_of(self)


@lru_cache(maxsize=1024)
def _text_of(rule: Rule) -> str:
    return rule_in_words(non_default_fields(rule))


def once_groups(rules: Iterable[Rule]) -> list[str | Rule]:
    """What each bit of `SimState.paid` stands for: a name, or a rule with `once` that has none."""
    groups = list[str | Rule]()
    for rule in rules:
        if rule.once and rule.name not in groups:
            groups.append(rule.name or rule)
    return groups


Row: TypeAlias = Traits | Rule
Sign: TypeAlias = Literal["occlusion", "door", "lock or object", "survived lift", "survived toggle"]


class Risk(NamedTuple):
    """A guess at what no observation shows. What it withholds is done only when nothing else is left."""

    name: str
    withholds: Literal["lift", "toggle", "open", "lift before open", "haste", "gamble"]
    tiles: Annotated[tuple[TileClass, ...], MaxLen(16)] = ("anything",)
    # The goals that it is about: those with any of these verbs, or for "only open" with no other.
    goals: Annotated[
        tuple[Literal["hold", "place", "match", "reach", "say done", "only open"], ...], MaxLen(6)
    ] = ()
    until: Annotated[tuple[Sign, ...], MaxLen(5)] = ()  # any of these has been seen


class Counter(NamedTuple):
    """A named whole number that rules read and change. It stays from 0 to `max`."""

    name: Name
    start: Amount = 0
    max: Amount = MAX_AMOUNT
    damage: Amount = 0  # that the agent does to a tile with `health`, while this is above 0


CHANNEL_ROLES = "type", "colour", "state", "ground", "agent", "heading", "other"


class Encoding(NamedTuple):
    """How an observation is laid out."""

    axes: Literal["x y", "row column"] = "x y"
    # What each channel holds, from the first: one of CHANNEL_ROLES, or a class of tiles. Others are ignored.
    channels: Annotated[tuple[TileClass, ...], MaxLen(MAX_CHANNELS)] = ("type", "colour", "state")
    hand: bool = True  # in a window, the agent's own cell shows what it holds
    directions: tuple[Heading, Heading, Heading, Heading] = ("east", "south", "west", "north")
    # "auto" is a map if the image marks the agent, and otherwise egocentric.
    view: Literal["auto", "egocentric", "north up", "map"] = "auto"
    agent: tuple[_Index, _Index] | None = None  # its cell in a window, from the left and from the top
    shape: tuple[_Size, _Size, _Size] | None = None  # of an image that arrives flat
    # The observation's other entries that show counters, each with its values' names. "other" skips one.
    counters: Annotated[tuple[tuple[Name, tuple[Name, ...]], ...], MaxLen(MAX_COUNTERS)] = ()


def non_default_fields(row: Row | Risk | Counter | Encoding) -> dict[str, object]:
    """The fields that differ from their defaults."""
    defaults = row._field_defaults
    return {
        name: value
        for name, value in row._asdict().items()
        if name not in defaults or value != defaults[name]
    }
