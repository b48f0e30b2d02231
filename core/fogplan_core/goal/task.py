"""The compiled form of a goal.

A clause is a set of actions and a predicate on their transition. A "tag" is a bit that says that a thing fits
one of the goal's descriptions.
"""

from typing import Annotated

from fogplan_core.kernel import kernel
from fogplan_core.limits import MAX_CLAUSES
from fogplan_core.record import Array, Bytes, Ints, Record, Word, Words
from fogplan_core.world.grid import AUXILIARY_SUBJECT, EXCLUDED, HANDLED, PARTNER, TILE
from fogplan_core.world.tiles import TILE_COUNT

# Where a predicate looks for its subject.
(
    UNDERFOOT,
    AT_VIEWPOINT,  # no subject: the pose is marked as a viewpoint
    IN_FRONT,  # after the action
    ACTED_ON,  # in front before it
    AROUND,
    TAKEN,
    CHANGED,  # any cell that lost or gained a trait
    PUT,  # any cell that it was dropped or pushed onto
    PASSED,
    MADE,  # any cell, or the hand, that has become it
    FLAGGED,  # no subject: the effect has the flag `gains`
) = range(11)
# Flags of a predicate.
DIAGONAL, SAYS_DONE, STAYS_OPEN, KEEPS_SHUT, CLEARS_WAY, EMPTY_HANDED, MATCHES = (
    1 << bit for bit in range(7)
)
ANY_ACTION = 0x7F
# What the recipes that lead to the goal do with a tile.
TO_MAKE, TO_CARRY = 1, 2

# A tag says that a thing fits one description: two for each clause, and then two for auxiliary goals.
AUXILIARY_SUBJECT_TAG, PARTNER_TAG = 1 << 2 * MAX_CLAUSES, 2 << 2 * MAX_CLAUSES
# Where a thing must have been first seen. Bits 1 to 4 are the sides.
START_ROOM, NEAREST, NEXT_TO, SAME_THING, FIRST_ROOM = 1, 1 << 5, 1 << 6, 1 << 7, 1 << 8
ROOM_COLOURS = 48

# Progress has a bit for each clause, then one plus the heading in which a passage was entered, then how
# many things have met the clause that counts.
CLAUSE_BITS, PASSAGE, COUNT_SHIFT = (1 << MAX_CLAUSES) - 1, MAX_CLAUSES, MAX_CLAUSES + 3


class Predicate(Record):
    """One clause of a compiled goal."""

    actions: int  # a bit for each action that may meet it
    predicate_kind: int
    purpose: int
    loses: int  # CHANGED: the traits that the subject must lose,
    gains: int  # or gain. FLAGGED: the flag that the transition must have
    flags: int
    subject: int  # a tag
    partner: int  # the tag of its second thing, or 0
    carried: int  # of those two, the one that has to be fetched, if any,
    target: int  # and the one that has to be gone to
    needs: int  # a bit for each clause that comes first,
    apart: int  # for each that the same action may not meet,
    group: int  # and for each that is met along with it
    count: int  # of different things; 0 for all
    enough: int  # the count at which a search stops
    sides: int  # AROUND and PUT: a bit for each heading in which the other thing may lie


class RiskRecord(Record):
    """One of the world's risks that applies to this goal."""

    permit: int
    until: int  # it stops applying once the episode has any of these flags


class Task(Record):
    """A compiled goal."""

    clause_count: int
    all_clauses: int  # a bit for each clause, which is the progress of a goal that is met; 0 without a goal
    flags: int  # of all clauses
    counted: int  # the subjects of the clauses that count
    steps_count: bool  # some clause is met by a step alone, not by where it ends
    has_places: bool
    assumes_movers: (
        bool  # things may move by themselves, until the episode has one of `flags_ruling_out_movers`
    )
    flags_ruling_out_movers: int
    risk_count: int
    risks: Annotated[Array[RiskRecord], 24]
    order: Annotated[Bytes, 3]  # the order in which withheld permits are granted
    spoils: Bytes  # by ground rule: it uses up something that the goal needs, and gives nothing for it
    uses: Annotated[Bytes, TILE_COUNT]
    clearance: Annotated[
        Bytes, TILE_COUNT
    ]  # a bit for each side on which a tile that is made needs a free cell
    clauses: Annotated[Array[Predicate], MAX_CLAUSES]
    places: Annotated[Words, 2 * MAX_CLAUSES]
    kinds: Annotated[Ints, 2 * MAX_CLAUSES]  # a bit for each stock kind that what fits is most like
    fit: Annotated[Ints, TILE_COUNT]  # by tile: the tags that it fits by appearance
    nearby: Annotated[Ints, TILE_COUNT]  # by tile: the tags whose "next to" it satisfies


@kernel
def tags_of(task: Task, cell: Word) -> int:
    """The tags of the thing on a cell, or in hand."""
    excluded = cell >> EXCLUDED & 0xFFFF | (task.counted if cell & HANDLED else 0)
    return task.fit[cell & TILE] & ~excluded | (cell & (AUXILIARY_SUBJECT | PARTNER)) * (
        AUXILIARY_SUBJECT_TAG // AUXILIARY_SUBJECT
    )


@kernel
def due_of(task: Task, progress: int) -> int:
    """A bit for each clause that is due: unmet, with every earlier stage met."""
    due = 0
    for index in range(task.clause_count):
        if not progress >> index & 1 and not task.clauses[index].needs & ~progress:
            due |= 1 << index
    return due
