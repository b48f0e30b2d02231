"""Between a `Belief` and its two parts: the bytes that kernels copy, and the context that they do not."""

import struct
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from fogplan_core.belief.ledger import BlindRun, Ledger
from fogplan_core.belief.purpose import Purpose
from fogplan_core.belief.slot import MAX_POSE_HISTORY, BlindRunRecord, PlanHeader, State, WatchdogRecord
from fogplan_core.belief.value import (
    Belief,
    BeliefMap,
    Boundary,
    Moved,
    Plan,
    Pose,
    Subgoal,
    TriedEvent,
    TriedKey,
    WatchdogState,
)
from fogplan_core.goal.algebra import Goal
from fogplan_core.goal.task import CLAUSE_BITS, PASSAGE
from fogplan_core.limits import MAX_FOLLOWED
from fogplan_core.world.actions import NO_ACTION
from fogplan_core.world.grid import HANDLED, TILE
from fogplan_core.world.model import USUAL_WORLD, World
from fogplan_core.world.tiles import Tile

_ROW, _PACKED_POSE, _TEST = struct.Struct("<4i"), struct.Struct("<I"), struct.Struct("<4Bi")


class Context(NamedTuple):
    """What few steps change."""

    mission: str = ""
    goal: Goal = Goal()
    ledger: Ledger = Ledger()  # without its blind run
    shelved: BeliefMap | None = None
    palette: tuple[Tile, ...] = ()
    world: World = USUAL_WORLD


def context_of(belief: Belief) -> Context:
    ledger = belief.ledger._replace(blind_run=None) if belief.ledger.blind_run else belief.ledger
    return Context(belief.mission, belief.goal, ledger, belief.shelved, belief.palette, belief.world)


def packed(belief: Belief) -> bytes:
    chart, plan, watchdog = belief.chart, belief.plan, belief.watchdog
    moved, tried = chart.moved[-MAX_FOLLOWED:], chart.tried_keys[-MAX_FOLLOWED:]
    pose_history = watchdog.pose_history[-MAX_POSE_HISTORY:]
    state = State(
        belief.step,
        *belief.pose,
        belief.hand | HANDLED * belief.hand_handled,
        *belief.hand_origin,
        counter=belief.counter,
        start_heading=belief.start_heading,
        sight=belief.sight,
        progress=belief.progress | belief.clause_progress << PASSAGE,
        episode_flags=belief.episode_flags,
        changed_at=belief.changed_at,
        stale_before=belief.stale_before,
        destroyed=belief.destroyed,
        referent_x=belief.referent[0],
        referent_y=belief.referent[1],
        done_count=belief.done_count,
        boundary=belief.boundary,
        width=chart.tiles.shape[0],
        height=chart.tiles.shape[1],
        left=chart.left,
        top=chart.top,
        moved_count=len(moved),
        tried_count=len(tried),
        test_count=len(belief.tests),
        tested=belief.tested,
        plan_header=PlanHeader(len(plan.actions), *plan.subgoal, *plan.end, plan.failed_budget, plan.risked),
        watchdog=WatchdogRecord(
            *watchdog[:3], len(pose_history), *(watchdog.suspect or (0, 0, NO_ACTION)), watchdog.stalled
        ),
        blind_run=BlindRunRecord(*belief.ledger.blind_run or ()),
    )
    words = (chart.seen_at + 1).astype("<u4") << 1
    for x, y in chart.handled:
        words[x - chart.left, y - chart.top] |= 1
    lists = (*_rows(_ROW, moved + tried), *map(_PACKED_POSE.pack, pose_history), *_rows(_TEST, belief.tests))
    return b"".join((state, *lists, words.tobytes(), chart.tiles.tobytes(), plan.actions[::-1]))


def _rows(layout: struct.Struct, rows: Iterable[tuple[int, ...]]) -> Iterable[bytes]:
    return (layout.pack(*row) for row in rows)


def belief_of(data: bytes, context: Context) -> Belief:
    """From bytes that a kernel has packed."""
    state, at = State.from_buffer_copy(data), State.size()
    plan_header, watchdog, run = state.plan_header, state.watchdog, state.blind_run

    def rows(layout: struct.Struct, count: int) -> Iterable[tuple[int, ...]]:
        nonlocal at
        at += count * layout.size
        return layout.iter_unpack(data[at - count * layout.size : at]) if count else ()

    moved = tuple(map(Moved._make, rows(_ROW, state.moved_count)))
    tried = tuple(map(TriedKey._make, rows(_ROW, state.tried_count)))
    pose_history = tuple(packed_pose for (packed_pose,) in rows(_PACKED_POSE, watchdog.history_length))
    tests = tuple(map(TriedEvent._make, rows(_TEST, state.test_count)))
    shape, left, top = (state.width, state.height), state.left, state.top
    words = np.ndarray(shape, "<u4", data, at)
    tiles = np.ndarray(shape, np.uint8, data, at + words.nbytes).copy()
    counts = any(clause.count != 1 for clause in context.goal.clauses)
    handled = tuple((i + left, j + top) for i, j in np.argwhere(words & 1).tolist()) if counts else ()
    actions = data[at + words.nbytes + tiles.size :][::-1]
    suspect = (
        None
        if watchdog.suspect_action == NO_ACTION
        else (watchdog.suspect_x, watchdog.suspect_y, watchdog.suspect_action)
    )
    return Belief(
        chart=BeliefMap(tiles, (words >> 1).view(np.int32) - 1, left, top, moved, tried, handled),
        pose=Pose(state.x, state.y, state.heading),
        hand=state.hand & TILE,
        hand_origin=(state.hand_x, state.hand_y),
        step=state.step,
        start_heading=state.start_heading,
        sight=state.sight,
        mission=context.mission,
        goal=context.goal,
        progress=state.progress & CLAUSE_BITS,
        episode_flags=state.episode_flags,
        changed_at=state.changed_at,
        stale_before=state.stale_before,
        destroyed=state.destroyed,
        plan=Plan(
            actions,
            Subgoal(Purpose(plan_header.purpose), plan_header.tile, plan_header.x, plan_header.y),
            Pose(plan_header.end_x, plan_header.end_y, plan_header.end_heading),
            plan_header.failed_budget,
            plan_header.risked,
        ),
        ledger=context.ledger._replace(blind_run=blind_run_of(run)) if run.length else context.ledger,
        shelved=context.shelved,
        referent=(state.referent_x, state.referent_y),
        done_count=state.done_count,
        boundary=Boundary(state.boundary),
        watchdog=WatchdogState(
            watchdog.cells, watchdog.clauses, watchdog.replans, pose_history, suspect, bool(watchdog.stalled)
        ),
        clause_progress=state.progress >> PASSAGE,
        hand_handled=bool(state.hand & HANDLED),
        counter=state.counter,
        tests=tests,
        tested=state.tested,
        palette=context.palette,
        world=context.world,
    )


def blind_run_of(run: BlindRunRecord) -> BlindRun | None:
    return (
        BlindRun(run.x, run.y, run.heading, run.length, run.first_step, run.unchecked) if run.length else None
    )
