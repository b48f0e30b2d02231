"""The goal algebra: clauses over descriptions, joined by `and` within a stage and by `then` between."""

from dataclasses import dataclass, field
from enum import IntEnum

from fogplan_core.errors import InvalidInput
from fogplan_core.limits import MAX_CLAUSES
from fogplan_core.tiles import BALL, BOX, DOORS, FLOOR, GOAL, KEY, LOCKED_DOOR, PORTABLE, SHUT_DOOR


class Noun(IntEnum):
    OBJECT = 0  # any key, ball, box or door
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
    """A strict half-plane about the start pose, within the start room. It binds at reset."""

    LEFT = 1
    RIGHT = 2
    FRONT = 3
    BEHIND = 4


class DoorState(IntEnum):
    CLOSED = 1  # locked or not
    LOCKED = 2


class Verb(IntEnum):
    REACH = 1  # step onto the subject
    FACE = 2  # have the subject in the front cell after an action
    HOLD = 3  # pick the subject up with an empty hand
    OPEN = 4  # leave the subject, a door, open by a toggle
    PLACE = 5  # drop the subject on one of the four neighbours of `beside`
    MATCH = 6  # face the object in a hallway that has its twin in a room, and pass no other


# The tile kinds that each noun covers, a bit each.
NOUN_KINDS = {
    Noun.OBJECT: PORTABLE | DOORS,
    Noun.KEY: 1 << KEY,
    Noun.BALL: 1 << BALL,
    Noun.BOX: 1 << BOX,
    Noun.DOOR: DOORS,
    Noun.GOAL: 1 << GOAL,
    Noun.FLOOR: 1 << FLOOR,
    Noun.TILE: 1 << FLOOR | 1 << GOAL,
}
_STATE_KINDS = {DoorState.CLOSED: 1 << SHUT_DOOR | 1 << LOCKED_DOOR, DoorState.LOCKED: 1 << LOCKED_DOOR}
_SIDE_TEXT = {
    Side.LEFT: "on your left",
    Side.RIGHT: "on your right",
    Side.FRONT: "in front of you",
    Side.BEHIND: "behind you",
}
_PORTABLE_NOUNS = (Noun.OBJECT, Noun.KEY, Noun.BALL, Noun.BOX)
_SUBJECTS = {
    Verb.REACH: (Noun.GOAL, Noun.FLOOR, Noun.TILE),
    Verb.FACE: tuple(Noun),
    Verb.HOLD: _PORTABLE_NOUNS,
    Verb.OPEN: (Noun.DOOR,),
    Verb.PLACE: _PORTABLE_NOUNS,
    Verb.MATCH: (Noun.OBJECT,),
}
_OPTIONS = {"diagonal": Verb.PLACE, "say_done": Verb.FACE, "stays_open": Verb.OPEN, "tool": Verb.OPEN}


@dataclass(frozen=True, slots=True)
class Description:
    """The things a clause is about. Any one that fits will do."""

    noun: Noun = Noun.OBJECT
    colour: Colour | None = None
    side: Side | None = None
    state: DoorState | None = None
    room: Colour | None = None  # first seen behind a door of this colour, outside the start room
    same: bool = False  # the very thing that met the clause before

    def __post_init__(self) -> None:
        if self.state and self.noun != Noun.DOOR:
            raise InvalidInput("goal", f"only a door can be {self.state.name.lower()}")

    @property
    def kinds(self) -> int:
        """The tile kinds that fit, a bit each."""
        return _STATE_KINDS[self.state] if self.state else NOUN_KINDS[self.noun]

    def __str__(self) -> str:
        words = [part.name.lower() for part in (self.state, self.colour, self.noun) if part is not None]
        room = "" if self.room is None else f" from the {self.room.name.lower()} room"
        side = "" if self.side is None else f" {_SIDE_TEXT[self.side]}"
        return "same " * self.same + " ".join(words) + side + room


@dataclass(frozen=True, slots=True)
class Clause:
    verb: Verb
    subject: Description = Description()
    # PLACE only: what the subject goes next to, and whether a diagonal neighbour counts too.
    beside: Description | None = None
    diagonal: bool = False
    # FACE only, in a goal of one clause: answer `done` once facing the subject.
    say_done: bool = False
    # OPEN only: the clause is unmet again if the door shuts.
    stays_open: bool = False
    # OPEN only: the key that must be in hand.
    tool: Description | None = None

    def __post_init__(self) -> None:
        verb = self.verb.name.lower()
        if self.subject.noun not in _SUBJECTS[self.verb]:
            raise InvalidInput("goal", f"cannot {verb} a {self.subject.noun.name.lower()}")
        if (self.beside is None) == (self.verb == Verb.PLACE):
            raise InvalidInput("goal", "`beside` is required by place, and allowed nowhere else")
        if self.tool and self.tool.noun != Noun.KEY:
            raise InvalidInput("goal", f"a {self.tool.noun.name.lower()} opens no door")
        for option, owner in _OPTIONS.items():
            if getattr(self, option) and self.verb != owner:
                raise InvalidInput("goal", f"`{option}` does not apply to {verb}")

    @property
    def partner(self) -> Description | None:
        """The second thing that the clause names."""
        return self.beside or self.tool


def _fingerprint(clause: Clause) -> tuple[int, ...]:
    """Integers alone, which hash alike in every process."""
    parts = (clause.subject, clause.beside or clause.subject)
    return (clause.verb, *(value or 0 for part in parts for value in (part.noun, part.colour, part.side)))


@dataclass(frozen=True, slots=True)
class Goal:
    """Stages in order; the clauses of one stage in any order. No stages means no goal."""

    stages: tuple[tuple[Clause, ...], ...] = ()
    # Every step looks its goal up in a cache, and hashing the clauses anew would be a tenth of the step.
    _hash: int = field(init=False, repr=False, compare=False)

    def __post_init__(self) -> None:
        if not all(self.stages):
            raise InvalidInput("goal", "a stage has no clause")
        clauses = self.clauses
        if len(clauses) > MAX_CLAUSES:
            raise InvalidInput("goal", f"{len(clauses)} clauses, but the limit is {MAX_CLAUSES}")
        if len(clauses) > 1 and any(clause.say_done for clause in clauses):
            raise InvalidInput("goal", "`say_done` ends the episode, so it needs a goal of one clause")
        object.__setattr__(self, "_hash", hash(tuple(_fingerprint(clause) for clause in clauses)))

    def __hash__(self) -> int:
        return self._hash

    @property
    def clauses(self) -> tuple[Clause, ...]:
        """Every clause, stage by stage. Bit i of a belief's `progress` stands for clause i."""
        return tuple(clause for stage in self.stages for clause in stage)

    @classmethod
    def of(cls, *clauses: Clause) -> "Goal":
        """A goal that takes its clauses in any order."""
        return cls((clauses,))

    def then(self, *clauses: Clause) -> "Goal":
        """This goal, and after it the clauses in any order."""
        return Goal((*self.stages, clauses))
