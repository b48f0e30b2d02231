"""The rules of the world: one table, and the transition function that reads it.

The search and the monitor's prediction both go through `walk` and `interact`.
"""

from collections.abc import Iterator
from functools import lru_cache
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from fogplan_core.actions import AHEAD_X, AHEAD_Y, DROP, FORWARD, LEFT, PICKUP, RIGHT, TOGGLE
from fogplan_core.belief import SAW_BALL_AT_REST, SAW_DOOR, Belief, Chart, Pose
from fogplan_core.goal import Verb
from fogplan_core.kernel import kernel, wide
from fogplan_core.ledger import MAX_STRIDE, Ledger, Rule, RuleKind
from fogplan_core.tiles import (
    BOX,
    COLOUR_COUNT,
    EMPTY,
    GOAL,
    KEY,
    LAVA,
    LOCKED_DOOR,
    NOTHING,
    OPEN_DOOR,
    PORTABLE,
    SHUT_DOOR,
    WALKABLE,
)

RuleTable: TypeAlias = NDArray[np.int64]

# Rows of the table. OPENS is the first of six: for each lock colour, the key colours that open it.
ENTERABLE, LIFTABLE, STRIDE, KEY_USED_UP, OPENS = range(5)
# The first of six more: for each colour, the kinds of ground on which left and right are exchanged.
EXCHANGED = OPENS + COLOUR_COUNT
_COLOURS = range(COLOUR_COUNT)
USUAL_RULES = (
    WALKABLE | 1 << LAVA,
    PORTABLE,
    1,
    0,
    *(1 << each for each in _COLOURS),
    *(0 for _ in _COLOURS),
)

# A cell is a tile with corrections in its higher bits; a bare tile is a cell with none.
# The low 40 bits belong to the thing and go where it is carried. The rest belong to the ground.
TILE = 0xFF
NO_LIFT = 1 << 8
NO_TOGGLE = 1 << 9
FAILED_KEYS = 10  # shift of six bits: the key colours that do not open this lock
THING = (1 << 40) - 1
NO_ENTRY = 1 << 40
NO_DROP = 1 << 41
AVOID = 1 << 42  # can be entered, like lava, but must not be
RELOCKS = 1 << 48  # a door that can be relied on only with its key in hand


@lru_cache(maxsize=256)
def rule_table(learned: tuple[Rule, ...] = (), base: tuple[int, ...] = USUAL_RULES) -> RuleTable:
    """The base rules with the learned corrections applied."""
    table = np.array(base, np.int64)
    for rule in learned:
        if rule.kind == RuleKind.KEY_OPENS:
            table[OPENS + rule.subject] = 1 << rule.value
        elif rule.kind == RuleKind.KEY_USED_UP:
            table[KEY_USED_UP] = 1
        elif rule.kind == RuleKind.STRIDE:
            table[STRIDE] = rule.value
        elif rule.kind == RuleKind.TURNS_EXCHANGED:
            table[EXCHANGED + (rule.subject & 7)] |= 1 << (rule.subject >> 3)
    return table


@kernel
def kind_of(cell: int) -> int:
    return (cell & TILE) >> 3


@kernel
def can_enter(rules: RuleTable, cell: int) -> bool:
    return wide(rules[ENTERABLE]) >> kind_of(cell) & 1 != 0 and cell & NO_ENTRY == 0


@kernel
def keys_for(rules: RuleTable, lock: int) -> int:
    """The key colours that open a lock, a bit each."""
    return wide(rules[OPENS + (lock & 7)]) & ~(lock >> FAILED_KEYS)


@kernel
def turn_on(rules: RuleTable, ground: int, turn: int) -> int:
    """The way that a turn goes on this ground, which is also the turn to send to go that way."""
    return turn ^ wide(rules[EXCHANGED + (ground & 7)]) >> kind_of(ground) & 1


@kernel
def walk(rules: RuleTable, cells: NDArray[Any], at: int, ahead: int) -> int:
    """Where a step forward ends, as an index into the flat `cells`. It stops short of fog."""
    for _ in range(rules[STRIDE]):
        cell = wide(cells[at + ahead])
        if not can_enter(rules, cell):
            break
        at += ahead
        if kind_of(cell) == GOAL or kind_of(cell) == LAVA or cell & AVOID:
            break
    return at


@kernel
def interact(rules: RuleTable, action: int, front: int, hand: int) -> tuple[int, int]:
    """The front cell and the hand after an action. An opened box is taken to be empty."""
    kind, ground = kind_of(front), front & ~THING
    if action == PICKUP:
        if hand == NOTHING and rules[LIFTABLE] >> kind & 1 and not front & NO_LIFT:
            return ground | NOTHING, front & THING
    elif action == DROP:
        if hand != NOTHING and kind == EMPTY and not front & NO_DROP:
            return ground | hand, NOTHING
    elif action == TOGGLE and not front & NO_TOGGLE:
        if kind == BOX:
            return ground | NOTHING, hand
        rest = front & ~TILE | front & 7
        if kind == OPEN_DOOR:
            return rest | SHUT_DOOR << 3, hand
        if kind == SHUT_DOOR:
            return rest | OPEN_DOOR << 3, hand
        if kind == LOCKED_DOOR and kind_of(hand) == KEY and keys_for(rules, front) >> (hand & 7) & 1:
            return rest | OPEN_DOOR << 3, NOTHING if rules[KEY_USED_UP] else hand
    return front, hand


class Outcome(NamedTuple):
    pose: Pose
    hand: int
    touched: int | None = None  # the new tile of the cell in front, if the action changed it


def predict(rules: RuleTable, chart: Chart, pose: Pose, hand: int, action: int) -> Outcome:
    """What the rules say that an action does."""
    x, y, heading = pose
    if action == FORWARD:
        height = chart.tiles.shape[1]
        at = (x - chart.left) * height + y - chart.top
        i, j = divmod(
            walk(rules, chart.tiles.ravel(), at, AHEAD_X[heading] * height + AHEAD_Y[heading]), height
        )
        return Outcome(Pose(i + chart.left, j + chart.top, heading), hand)
    if action in (LEFT, RIGHT):
        left = turn_on(rules, chart.at(x, y), action) == LEFT
        return Outcome(Pose(x, y, (heading + (-1 if left else 1)) % 4), hand)
    before = chart.at(*pose.front)
    after, hand = interact(rules, action, before, hand)
    return Outcome(pose, hand, None if after == before else after)


def long_steps(chart: Chart, pose: Pose) -> Iterator[Pose]:
    """Where a step forward may end whatever the stride, also beyond a goal square."""
    for _ in range(MAX_STRIDE):
        pose = Pose(*pose.front, pose.heading)
        if not (WALKABLE | 1 << LAVA) >> (chart.at(pose.x, pose.y) >> 3) & 1:
            return
        yield pose


def learned(ledger: Ledger, kind: RuleKind, subject: int = 0) -> Rule | None:
    for rule in ledger.rules:
        if rule.kind == kind and rule.subject == subject:
            return rule
    return None


def balls_may_move(belief: Belief) -> bool:
    """Known to, or not yet seen at rest in a bare room with a goal square, where they are rarely scenery."""
    if belief.ledger.rules and learned(belief.ledger, RuleKind.BALLS_MOVE):
        return True
    stages = belief.goal.stages
    return (
        not belief.signs & (SAW_BALL_AT_REST | SAW_DOOR) and bool(stages) and stages[-1][0].verb == Verb.REACH
    )
