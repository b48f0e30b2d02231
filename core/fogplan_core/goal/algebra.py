"""The goal algebra: clauses over descriptions, joined by `and` within a stage and by `then` between."""

import re
from dataclasses import dataclass, field
from enum import IntEnum

from fogplan_core.errors import InvalidInput
from fogplan_core.limits import MAX_CLAUSES, MAX_COUNT


class Noun(IntEnum):
    OBJECT = 0  # a door, or anything that can be carried
    KEY = 1
    BALL = 2
    BOX = 3
    DOOR = 4
    GOAL = 5
    FLOOR = 6
    TILE = 7  # a floor tile or a goal square


class Colour(IntEnum):
    RED = 0
    GREEN = 1
    BLUE = 2
    PURPLE = 3
    YELLOW = 4
    GREY = 5


class Side(IntEnum):
    """Where a thing lay at the start of the episode, relative to the agent, within the start room."""

    LEFT = 1
    RIGHT = 2
    FRONT = 3
    BEHIND = 4


class DoorState(IntEnum):
    CLOSED = 1  # locked or not
    LOCKED = 2


class Verb(IntEnum):
    """What a clause asks to be done to its subject."""

    REACH = 1  # step onto the subject
    FACE = 2  # have the subject in the front cell after an action
    HOLD = 3  # pick the subject up with an empty hand, or collect it by walking on it
    OPEN = 4  # leave the subject open, by a toggle or by a rule
    PLACE = 5  # drop or push the subject onto one of the four neighbours of `beside`
    MATCH = 6  # face the object in a hallway that has its twin in a room, and pass no other
    CLOSE = 7
    DROP = 8  # put the subject down anywhere
    NEAR = 9  # stand on one of the subject's four neighbours
    PASS = 10  # go in on one side of the subject and out on another
    TOGGLE = 11
    WIN = 12  # cause a rule of the world that wins; there is no subject


ALL = 0  # as a count

_SIDE_TEXT = {
    Side.LEFT: "on your left",
    Side.RIGHT: "on your right",
    Side.FRONT: "in front of you",
    Side.BEHIND: "behind you",
}
_NUMBERED_STATE = re.compile("state(0|[1-9][0-9]{0,2})")
_PORTABLE_NOUNS = (Noun.OBJECT, Noun.KEY, Noun.BALL, Noun.BOX)
_GROUND_NOUNS = (Noun.GOAL, Noun.FLOOR, Noun.TILE, Noun.DOOR)
# The nouns that a verb takes, if not all. A type of the world's own goes with any verb.
_SUBJECTS = {
    **dict.fromkeys((Verb.HOLD, Verb.PLACE, Verb.DROP), _PORTABLE_NOUNS),
    Verb.PASS: _GROUND_NOUNS,
    **dict.fromkeys((Verb.MATCH, Verb.WIN), (Noun.OBJECT,)),
    Verb.OPEN: (Noun.DOOR, Noun.BOX),
    Verb.CLOSE: (Noun.DOOR,),
}
_OPTIONS = {"diagonal": Verb.PLACE, "say_done": Verb.FACE, "stays_open": Verb.OPEN, "tool": Verb.OPEN}
_FORBIDDABLE = (Verb.REACH, Verb.PASS, Verb.HOLD, Verb.OPEN, Verb.CLOSE, Verb.TOGGLE)


def word_for(part: IntEnum | str | None) -> str:
    """A noun, a colour or a verb as a lower-case word."""
    return part.name.lower() if isinstance(part, IntEnum) else part or ""


def takes(verb: Verb, noun: Noun | str) -> bool:
    """Whether a verb can have a noun as its subject."""
    return not isinstance(noun, Noun) or noun in _SUBJECTS.get(verb, (noun,))


@dataclass(frozen=True, slots=True)
class Description:
    """The things a clause is about. Any one that fits will do. A world's own names are given as text."""

    noun: Noun | str = Noun.OBJECT
    colour: Colour | str | None = None
    side: Side | None = None
    state: DoorState | str | None = None  # text, such as "state1", is a number in the state channel
    room: Colour | str | None = None  # first seen behind a door of this colour, outside the start room
    same: bool = False  # the very thing that met the clause before
    nearest: bool = False  # to the start, by Manhattan distance
    unlike: Colour | str | None = None  # of any colour but this
    by: "Description | None" = None  # first seen next to such a thing

    def __post_init__(self) -> None:
        if isinstance(self.state, str):
            if not _NUMBERED_STATE.fullmatch(self.state):
                raise InvalidInput("goal", f"{self.state!r} is no state; expected one such as 'state1'")
            if isinstance(self.noun, Noun) and self.noun not in (Noun.OBJECT, Noun.TILE):
                raise InvalidInput("goal", f"only a type of the world's own can be in {self.state}")
        elif self.state and self.noun != Noun.DOOR:
            raise InvalidInput("goal", f"only a door can be {self.state.name.lower()}")
        if self.by and self.by.has_place:
            raise InvalidInput("goal", f"cannot tell a thing by the {self.by}")

    @property
    def has_place(self) -> bool:
        """Whether it tells things apart by where they were first seen."""
        return bool(self.side or self.same or self.nearest or self.by or self.room is not None)

    def __str__(self) -> str:
        words = [
            "same" * self.same,
            "nearest" * self.nearest,
            *map(word_for, (self.state, self.colour, self.noun)),
        ]
        words += [f"that is not {word_for(self.unlike)}"] * (self.unlike is not None)
        words += [_SIDE_TEXT[self.side]] if self.side else []
        words += [f"next to the {self.by}"] * bool(self.by)
        words += [f"from the {word_for(self.room)} room"] * (self.room is not None)
        return " ".join(filter(None, words))


@dataclass(frozen=True, slots=True)
class Clause:
    """One thing to be done: a verb and its subject."""

    verb: Verb
    subject: Description = Description()
    # PLACE only: what the subject goes next to, and whether a diagonal neighbour counts too.
    beside: Description | None = None
    diagonal: bool = False
    # FACE only, in a goal of one clause: answer `done` once facing the subject.
    say_done: bool = False
    # OPEN only: the clause is unmet again if the door shuts.
    stays_open: bool = False
    # OPEN only: what must be in hand.
    tool: Description | None = None
    # How many different things it must be done to, or ALL.
    count: int = 1
    # Either this or the clause before it, in the same stage, will do.
    instead: bool = False

    def __post_init__(self) -> None:
        noun = self.subject.noun
        if not takes(self.verb, noun):
            raise InvalidInput("goal", f"cannot {word_for(self.verb)} a {word_for(noun)}")
        if (self.beside is None) == (self.verb == Verb.PLACE):
            raise InvalidInput("goal", "`beside` is required by place, and allowed nowhere else")
        if self.tool and isinstance(self.tool.noun, Noun) and self.tool.noun != Noun.KEY:
            raise InvalidInput("goal", f"a {word_for(self.tool.noun)} opens no door")
        if not 0 <= self.count <= MAX_COUNT:
            raise InvalidInput("goal", f"a count of {self.count} is not from 1 to {MAX_COUNT}")
        if self.count != 1 and (self.verb in (Verb.MATCH, Verb.WIN) or self.say_done or self.subject.same):
            raise InvalidInput("goal", f"cannot {word_for(self.verb)} more than one {self.subject}")
        for option, owner in _OPTIONS.items():
            if self.verb != owner and getattr(self, option):
                raise InvalidInput("goal", f"`{option}` does not apply to {word_for(self.verb)}")

    @property
    def partner(self) -> Description | None:
        """The second thing that the clause names."""
        return self.beside or self.tool


@dataclass(frozen=True, slots=True)
class Goal:
    """Stages in order; the clauses of one stage in any order. No stages means no goal."""

    stages: tuple[tuple[Clause, ...], ...] = ()
    never: tuple[Clause, ...] = ()  # what no action may do
    # Bit i of a belief's `progress` stands for clause i, counting stage by stage.
    clauses: tuple[Clause, ...] = field(init=False, repr=False, compare=False)

    def __post_init__(self) -> None:
        if not all(self.stages):
            raise InvalidInput("goal", "a stage has no clause")
        clauses = tuple(clause for stage in self.stages for clause in stage)
        object.__setattr__(self, "clauses", clauses)
        if max(len(clauses), len(self.never)) > MAX_CLAUSES:
            raise InvalidInput(
                "goal", f"{max(len(clauses), len(self.never))} clauses, but the limit is {MAX_CLAUSES}"
            )
        if len(clauses) > 1 and any(clause.say_done for clause in clauses):
            raise InvalidInput("goal", "`say_done` ends the episode, so it needs a goal of one clause")
        for stage in self.stages:
            if stage[0].instead or sum(clause.count != 1 for clause in stage) > 1:
                raise InvalidInput(
                    "goal", "a stage has one counted clause at most, and cannot begin with `instead`"
                )
        for clause in self.never:
            is_class = not clause.subject.has_place and clause.subject.unlike is None
            if clause.verb not in _FORBIDDABLE or not is_class or clause.tool or clause.count > 1:
                raise InvalidInput("goal", f"cannot rule out to {word_for(clause.verb)} the {clause.subject}")

    @classmethod
    def of(cls, *clauses: Clause) -> "Goal":
        """A goal that takes its clauses in any order."""
        return cls((clauses,))

    def then(self, *clauses: Clause) -> "Goal":
        """This goal, and after it the clauses in any order."""
        return Goal((*self.stages, clauses), self.never)

    def without(self, *clauses: Clause) -> "Goal":
        """This goal, with what the clauses ask for never to be done."""
        return Goal(self.stages, self.never + clauses)
