"""Between a `Belief` and its two parts: the bytes that kernels copy, and the context that they do not."""

import struct
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from fogplan_core.belief.ledger import BlindRun, Ledger
from fogplan_core.belief.purpose import Purpose
from fogplan_core.belief.slot import MOST_STANDS, Aim, Run, State, Watch
from fogplan_core.belief.value import (
    Belief,
    Boundary,
    Chart,
    Headway,
    Moved,
    Plan,
    Pose,
    Subgoal,
    Test,
    TriedKey,
)
from fogplan_core.goal.algebra import Goal
from fogplan_core.goal.task import CLAUSE_BITS, PASSAGE
from fogplan_core.limits import MAX_FOLLOWED
from fogplan_core.world.actions import NO_ACTION
from fogplan_core.world.grid import HANDLED, TILE
from fogplan_core.world.model import USUAL_WORLD, World
from fogplan_core.world.tiles import Tile

_ROW, _STAND, _TEST = struct.Struct("<4i"), struct.Struct("<I"), struct.Struct("<4Bi")


class Context(NamedTuple):
    """What few steps change."""

    mission: str = ""
    goal: Goal = Goal()
    ledger: Ledger = Ledger()  # without its blind run
    shelved: Chart | None = None
    palette: tuple[Tile, ...] = ()
    world: World = USUAL_WORLD


def context_of(belief: Belief) -> Context:
    ledger = belief.ledger._replace(blind_run=None) if belief.ledger.blind_run else belief.ledger
    return Context(belief.mission, belief.goal, ledger, belief.shelved, belief.palette, belief.world)


def packed(belief: Belief) -> bytes:
    chart, plan, headway = belief.chart, belief.plan, belief.headway
    moved, tried = chart.moved[-MAX_FOLLOWED:], chart.tried_keys[-MAX_FOLLOWED:]
    stands = headway.stands[-MOST_STANDS:]
    state = State(
        belief.step,
        *belief.pose,
        belief.hand | HANDLED * belief.hand_handled,
        *belief.hand_origin,
        tally=belief.tally,
        start_heading=belief.start_heading,
        sight=belief.sight,
        progress=belief.progress | belief.underway << PASSAGE,
        signs=belief.signs,
        changed_at=belief.changed_at,
        stale_before=belief.stale_before,
        destroyed=belief.destroyed,
        referent_x=belief.referent[0],
        referent_y=belief.referent[1],
        dones=belief.dones,
        boundary=belief.boundary,
        width=chart.tiles.shape[0],
        height=chart.tiles.shape[1],
        left=chart.left,
        top=chart.top,
        moved_count=len(moved),
        tried_count=len(tried),
        test_count=len(belief.tests),
        tested=belief.tested,
        aim=Aim(len(plan.actions), *plan.subgoal, *plan.end, plan.failed_budget, plan.risked),
        watch=Watch(*headway[:3], len(stands), *(headway.suspect or (0, 0, NO_ACTION)), headway.stalled),
        run=Run(*belief.ledger.blind_run or ()),
    )
    words = (chart.seen_at + 1).astype("<u4") << 1
    for x, y in chart.handled:
        words[x - chart.left, y - chart.top] |= 1
    lists = (*_rows(_ROW, moved + tried), *map(_STAND.pack, stands), *_rows(_TEST, belief.tests))
    return b"".join((state, *lists, words.tobytes(), chart.tiles.tobytes(), plan.actions[::-1]))


def _rows(layout: struct.Struct, rows: Iterable[tuple[int, ...]]) -> Iterable[bytes]:
    return (layout.pack(*row) for row in rows)


def belief_of(data: bytes, context: Context) -> Belief:
    """From bytes that a kernel has packed."""
    state, at = State.from_buffer_copy(data), State.size()
    aim, watch, run = state.aim, state.watch, state.run

    def rows(layout: struct.Struct, count: int) -> Iterable[tuple[int, ...]]:
        nonlocal at
        at += count * layout.size
        return layout.iter_unpack(data[at - count * layout.size : at]) if count else ()

    moved = tuple(map(Moved._make, rows(_ROW, state.moved_count)))
    tried = tuple(map(TriedKey._make, rows(_ROW, state.tried_count)))
    stands = tuple(stand for (stand,) in rows(_STAND, watch.stand_count))
    tests = tuple(map(Test._make, rows(_TEST, state.test_count)))
    shape, left, top = (state.width, state.height), state.left, state.top
    words = np.ndarray(shape, "<u4", data, at)
    tiles = np.ndarray(shape, np.uint8, data, at + words.nbytes).copy()
    counts = any(clause.count != 1 for clause in context.goal.clauses)
    handled = tuple((i + left, j + top) for i, j in np.argwhere(words & 1).tolist()) if counts else ()
    actions = data[at + words.nbytes + tiles.size :][::-1]
    suspect = (
        None
        if watch.suspect_action == NO_ACTION
        else (watch.suspect_x, watch.suspect_y, watch.suspect_action)
    )
    return Belief(
        chart=Chart(tiles, (words >> 1).view(np.int32) - 1, left, top, moved, tried, handled),
        pose=Pose(state.x, state.y, state.heading),
        hand=state.hand & TILE,
        hand_origin=(state.hand_x, state.hand_y),
        step=state.step,
        start_heading=state.start_heading,
        sight=state.sight,
        mission=context.mission,
        goal=context.goal,
        progress=state.progress & CLAUSE_BITS,
        signs=state.signs,
        changed_at=state.changed_at,
        stale_before=state.stale_before,
        destroyed=state.destroyed,
        plan=Plan(
            actions,
            Subgoal(Purpose(aim.purpose), aim.tile, aim.x, aim.y),
            Pose(aim.end_x, aim.end_y, aim.end_heading),
            aim.failed_budget,
            aim.risked,
        ),
        ledger=context.ledger._replace(blind_run=blind_run_of(run)) if run.length else context.ledger,
        shelved=context.shelved,
        referent=(state.referent_x, state.referent_y),
        dones=state.dones,
        boundary=Boundary(state.boundary),
        headway=Headway(watch.cells, watch.clauses, watch.replans, stands, suspect, bool(watch.stalled)),
        underway=state.progress >> PASSAGE,
        hand_handled=bool(state.hand & HANDLED),
        tally=state.tally,
        tests=tests,
        tested=state.tested,
        palette=context.palette,
        world=context.world,
    )


def blind_run_of(run: Run) -> BlindRun | None:
    return (
        BlindRun(run.x, run.y, run.heading, run.length, run.first_step, run.unchecked) if run.length else None
    )
