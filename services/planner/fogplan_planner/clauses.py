"""A goal as a table that kernels read, and what an action does to its progress."""

from functools import lru_cache
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from fogplan_core.actions import DONE, DROP, PICKUP, TOGGLE
from fogplan_core.goal import Clause, Description, Goal, Verb
from fogplan_core.kernel import kernel, wide
from fogplan_core.rules import kind_of
from fogplan_core.tiles import DOORS, KIND_COUNT, OPEN_DOOR
from fogplan_planner.chokepoint import is_chokepoint

ClauseTable: TypeAlias = NDArray[np.int64]
Cells: TypeAlias = NDArray[np.int64]

# The planner's own bits of a cell. A tag says that the thing fits one description of the goal.
FIRST_TAG = 1 << 16
TAGS = 0xFFFF << 16
RELEVANT = 1 << 32  # a thing that the narrow search may touch
IN_THE_WAY = 1 << 43  # ground on the relaxed route that has to be cleared or unlocked
LOOKOUT = 1 << 44  # first of four bits: ground worth standing on, by heading
LOOKOUTS = 15 * LOOKOUT

REACH, FACE, HOLD, OPEN, PLACE, MATCH = (int(verb) for verb in Verb)
# The planner's own errands.
PEEK = 7  # get to a lookout, or open the subject
TRY_KEY = 8  # toggle a lock with the subject in hand
STOW = 9  # drop the subject where it blocks no way

# Columns. NEEDS has a bit for each clause that comes first, and APART for each that the same action
# may not meet. SUBJECT and BESIDE hold a tag, and each is followed by the kinds, colour and places
# that earn it. BESIDE is a clause's second thing, which may be its tool.
VERB, NEEDS, APART, FLAGS, SUBJECT = range(5)
BESIDE = SUBJECT + 4
KINDS, COLOUR, PLACES = 1, 2, 3
# Bits of PLACES, above one for each side.
SAME, FIRST_ROOM = 1 << 7, 1 << 8
ANY_COLOUR = -1
DIAGONAL, SAY_DONE, STAYS_OPEN = 1, 2, 4


class Agenda(NamedTuple):
    """A goal, compiled."""

    table: ClauseTable  # [clauses, 12]
    wanted: NDArray[np.bool_]  # by tile: fits some description, sides apart
    verbs: frozenset[int]
    flags: int  # of all clauses together
    complete: int  # the progress of a goal that is met
    stages: tuple[int, ...]  # the clause bits of each stage

    @property
    def in_any_state(self) -> ClauseTable:
        """The table with each door that it names counted however it stands."""
        table = self.table.copy()
        table[:, SUBJECT + KINDS] |= DOORS * (table[:, SUBJECT + KINDS] & DOORS != 0)
        return table

    def due(self, progress: int) -> int:
        """The unmet clauses of the first stage that has any."""
        for stage in self.stages:
            if stage & ~progress:
                return stage & ~progress
        return 0


@lru_cache(maxsize=4096)
def agenda_for(goal: Goal, done_actions: bool = False) -> Agenda:
    rows: list[list[int]] = []
    stages = []
    for stage in goal.stages:
        needs = (1 << len(rows)) - 1
        for clause in stage:
            tag = FIRST_TAG << 2 * len(rows)
            flags = (
                DIAGONAL * clause.diagonal
                | SAY_DONE * (clause.say_done and not done_actions)
                | STAYS_OPEN * clause.stays_open
            )
            rows.append(
                [
                    clause.verb,
                    needs,
                    _apart(clause, goal.clauses[: len(rows)], needs, done_actions),
                    flags,
                    tag,
                    *_columns(clause.subject),
                    tag << 1,
                    *_columns(clause.partner),
                ]
            )
        stages.append((1 << len(rows)) - 1 & ~needs)
    table = np.array(rows, np.int64).reshape(len(rows), BESIDE + 4)

    tiles = np.arange(KIND_COUNT << 3)
    wanted = np.zeros(len(tiles), np.bool_)
    for row in rows:
        for kinds, colour in (row[SUBJECT + KINDS : SUBJECT + PLACES], row[BESIDE + KINDS : BESIDE + PLACES]):
            wanted |= (kinds >> (tiles >> 3) & 1 == 1) & ((colour == ANY_COLOUR) | (tiles & 7 == colour))
    all_flags = int(np.bitwise_or.reduce(table[:, FLAGS]))
    verbs = frozenset(table[:, VERB].tolist())
    return Agenda(table, wanted, verbs, all_flags, (1 << len(rows)) - 1, tuple(stages))


def _apart(clause: Clause, earlier: tuple[Clause, ...], needs: int, done_actions: bool) -> int:
    """Saying a thing twice asks for it twice. BabyAI also watches for a put only once it is due."""
    bits = needs * (done_actions or clause.verb == Verb.PLACE)
    for index, other in enumerate(earlier):
        bits |= (other.verb == clause.verb if needs >> index & 1 else other == clause) << index
    return bits


def _columns(description: Description | None) -> tuple[int, int, int]:
    if description is None:
        return 0, ANY_COLOUR, 0
    colour = ANY_COLOUR if description.colour is None else description.colour
    side = 1 << description.side if description.side else 0
    room = 0 if description.room is None else FIRST_ROOM << description.room
    return description.kinds, colour, side | room | SAME * description.same


@lru_cache(maxsize=64)
def errand(verb: int, subject: int = FIRST_TAG) -> ClauseTable:
    """A table of one clause about the things that carry the tag `subject`, and the tag after it."""
    return np.array([[verb, 0, 0, 0, subject, 0, 0, 0, subject << 1, 0, 0, 0]], np.int64)


@kernel
def lies_beside(cells: Cells, height: int, at: int, tag: int, diagonal: bool) -> bool:
    """Whether a neighbour of the cell `at` carries the tag."""
    around = cells[at - 1] | cells[at + 1] | cells[at - height] | cells[at + height]
    if diagonal:
        around |= (
            cells[at - height - 1] | cells[at - height + 1] | cells[at + height - 1] | cells[at + height + 1]
        )
    return wide(around) & tag != 0


@kernel
def advance(
    table: ClauseTable,
    progress: int,
    cells: Cells,
    height: int,
    state: int,
    front_at: int,
    action: int,
    front_before: int,
    hand: int,
) -> int:
    """Progress after an action. `cells` and `state` are as it left them; `hand` holds what it used."""
    before = progress
    front, ground = wide(cells[front_at]), wide(cells[state >> 2])
    worked = front != front_before
    for clause in range(len(table)):
        verb, flags, subject = table[clause, VERB], table[clause, FLAGS], table[clause, SUBJECT]
        if (
            progress >> clause & 1
            or table[clause, NEEDS] & ~progress
            or table[clause, APART] & progress & ~before
        ):
            continue
        if verb == REACH:
            met = ground & subject != 0
        elif verb in (FACE, MATCH):
            met = front & subject != 0 and (action == DONE or flags & SAY_DONE == 0)
        elif verb == HOLD:
            met = action == PICKUP and worked and hand & subject != 0
        elif verb == OPEN:
            met = (
                action == TOGGLE
                and worked
                and front_before & subject != 0
                and table[clause, SUBJECT + KINDS] >> kind_of(front_before) & 1 != 0
                and kind_of(front) == OPEN_DOOR
                and (table[clause, BESIDE + KINDS] == 0 or hand & table[clause, BESIDE] != 0)
            )
        elif verb == PLACE:
            met = (
                action == DROP
                and worked
                and front & subject != 0
                and lies_beside(cells, height, front_at, table[clause, BESIDE], flags & DIAGONAL != 0)
            )
        elif verb == STOW:
            met = (
                action == DROP
                and worked
                and front & subject != 0
                and not is_chokepoint(cells, height, front_at)
            )
        elif verb == PEEK:
            opened = action == TOGGLE and worked and front_before & subject != 0
            met = opened or ground & LOOKOUT << (state & 3) != 0
        else:
            met = action == TOGGLE and hand & subject != 0 and front_before & table[clause, BESIDE] != 0
        if met:
            progress |= 1 << clause
    return progress
