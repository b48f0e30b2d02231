"""Carries a belief over one step: the view merged, moved objects followed, the goal advanced."""

from fogplan_core.actions import DONE, DROP, PICKUP, TOGGLE
from fogplan_core.belief import (
    ALL_SIGNS,
    NEVER,
    OWES_DONE,
    SAW_BALL_AGAIN,
    SAW_BALL_AT_REST,
    SURVIVED_LIFT,
    SURVIVED_TOGGLE,
    Belief,
    Boundary,
    Chart,
    Moved,
    Plan,
    Pose,
    TriedKey,
)
from fogplan_core.goal import Goal
from fogplan_core.ledger import Ledger, Rule, RuleKind
from fogplan_core.limits import MAX_RECORDS
from fogplan_core.observation import View
from fogplan_core.ports import Verdict
from fogplan_core.rules import TILE, RuleTable, interact, learned
from fogplan_core.tiles import BOX, DOORS, KEY, LOCKED_DOOR, NOTHING, OPEN_DOOR, PORTABLE, UNSEEN
from fogplan_planner.clauses import (
    FLAGS,
    HOLD,
    NEEDS,
    REACH,
    SAY_DONE,
    STAYS_OPEN,
    SUBJECT,
    VERB,
    Agenda,
    advance,
)
from fogplan_planner.merge import (
    BALL_MOVED,
    BALL_RESTED,
    CHANGED,
    THING_MOVED,
    blank_chart,
    forget,
    merge,
    overlay,
)
from fogplan_planner.scene import front_of, scene_of

_UNTOUCHED = (0, 0, UNSEEN)
_USUAL_SIGHT = 7
# A `done` that ends nothing may have been dropped, so it is said this often; twice that under noise.
_DONES = 3


def first_belief(view: View, mission: str, goal: Goal, agenda: Agenda, rules: tuple[Rule, ...]) -> Belief:
    """Without a compass, the way that the agent first faces is called east."""
    pose = Pose(0, 0, view.direction or 0)
    chart, news = merge(blank_chart(), view, pose, 0, agenda.wanted)
    return Belief(
        chart=chart,
        pose=pose,
        hand=view.hand or NOTHING,
        hand_origin=(0, 0),
        step=0,
        start_heading=pose.heading,
        sight=_sight(view),
        mission=mission,
        goal=goal,
        progress=0,
        signs=news & ALL_SIGNS,
        changed_at=0,
        stale_before=0,
        destroyed=UNSEEN,
        plan=Plan(),
        ledger=Ledger(rules=rules),
        shelved=None,
    )


def next_belief(
    old: Belief,
    sent: int | None,
    verdict: Verdict,
    view: View,
    agenda: Agenda,
    rules: RuleTable,
    done_actions: bool,
) -> tuple[Belief, int]:
    """The belief after the action `sent`, with the old plan still in it, and the news of the merge."""
    pose, action, ledger, _, shift, forget_since = verdict
    chart, hand, origin, shelved = old.chart, old.hand, old.hand_origin, old.shelved
    step, signs, destroyed = old.step + 1, old.signs, old.destroyed

    touched, front_before = _UNTOUCHED, UNSEEN
    if PICKUP <= action <= TOGGLE:
        front_before = chart.at(*old.pose.front)
        front, hand = interact(rules, action, front_before, hand)
        if front != front_before:
            touched = (*old.pose.front, front)
            chart, origin = _follow(chart, action, touched[:2], origin)
            if not agenda.wanted[front_before]:
                signs |= SURVIVED_LIFT * (action == PICKUP) | SURVIVED_TOGGLE * (DOORS >> (front >> 3) & 1)
            elif action == TOGGLE and front_before >> 3 == BOX:
                destroyed = front_before
    unexpected = 0
    if view.hand is not None and view.hand != hand:
        hand, unexpected = view.hand, CHANGED

    if forget_since is not None:
        chart = forget(chart, forget_since)
    if pose is None:
        shelved, chart, touched = shelved or chart, blank_chart(), _UNTOUCHED
        pose, unexpected = Pose(0, 0, old.pose.heading if view.direction is None else view.direction), CHANGED
    balls_move = bool(ledger.rules and learned(ledger, RuleKind.BALLS_MOVE))
    chart, news = merge(chart, view, pose, step, agenda.wanted, touched, balls_move)
    news |= unexpected
    if (
        sent == TOGGLE
        and pose == old.pose
        and old.hand >> 3 == KEY
        and chart.at(*pose.front) >> 3 == LOCKED_DOOR
    ):
        chart = _note_key(chart, TriedKey(*pose.front, *origin))
    if shift is not None and shelved is not None:
        chart, shelved = overlay(shelved, chart, shift), None
        pose = Pose(pose.x + shift[0], pose.y + shift[1], pose.heading)
        chart, _ = merge(chart, view, pose, step, agenda.wanted)
        news |= CHANGED
    if news & CHANGED and chart.moved:
        chart = chart._replace(
            moved=tuple(m for m in chart.moved if PORTABLE >> (chart.at(m.x, m.y) >> 3) & 1)
        )

    signs |= news & ALL_SIGNS
    if news & BALL_RESTED and not news & BALL_MOVED:
        signs |= SAW_BALL_AT_REST if signs & SAW_BALL_AGAIN else SAW_BALL_AGAIN
    meddled = news & THING_MOVED or (news & BALL_MOVED and not balls_move)
    belief = Belief(
        chart,
        pose,
        hand,
        origin,
        step,
        old.start_heading,
        _sight(view),
        old.mission,
        old.goal,
        old.progress,
        signs,
        step if meddled else old.changed_at,
        old.stale_before,
        destroyed,
        old.plan,
        ledger,
        shelved,
        old.referent,
        old.dones,
        Boundary.NO,
        old.headway,
    )
    if signs & OWES_DONE:
        belief = _settle_done(belief, agenda, sent == DONE)
        if sent == DONE:
            return belief, news
    if agenda.flags & STAYS_OPEN and belief.progress:
        belief = _without_shut_doors(belief, agenda)
    # Most steps face nothing that the goal is about, and need no closer look.
    near_goal = (
        agenda.wanted[view.tiles.item(view.column, view.row - 1)] or agenda.wanted[chart.at(pose.x, pose.y)]
    )
    if (near_goal or action in (PICKUP, TOGGLE)) and not (done_actions and sent == DONE):
        belief = _advanced(old, belief, agenda, DONE if sent == DONE else action, done_actions, sent == DONE)
    return belief, news


def with_map_begun_again(belief: Belief) -> Belief:
    """The belief with only what is in view, for when a map that may be wrong shows no way."""
    chart, (x, y, _) = belief.chart, belief.pose
    old = chart.seen_at < belief.step
    old[x - chart.left, y - chart.top] = False
    tiles, seen_at = chart.tiles.copy(), chart.seen_at.copy()
    tiles[old], seen_at[old] = UNSEEN, NEVER
    return belief._replace(
        chart=chart._replace(tiles=tiles, seen_at=seen_at),
        stale_before=0,
        changed_at=0,
        ledger=belief.ledger._replace(jolted=False),
    )


def _sight(view: View) -> int:
    return _USUAL_SIGHT if view.hand is None else len(view.tiles)


def _follow(
    chart: Chart, action: int, cell: tuple[int, int], origin: tuple[int, int]
) -> tuple[Chart, tuple[int, int]]:
    """The chart's moved objects, and the origin of the one in hand, after an action that worked on a cell."""
    others = tuple(record for record in chart.moved if record[:2] != cell)
    if action == PICKUP:
        origin = next((record[2:] for record in chart.moved if record[:2] == cell), cell)
    elif action == DROP:
        others = (*others, Moved(*cell, *origin))[-MAX_RECORDS:]
    return chart._replace(moved=others), origin


def _note_key(chart: Chart, tried: TriedKey) -> Chart:
    if tried in chart.tried_keys:
        return chart
    return chart._replace(tried_keys=(*chart.tried_keys, tried)[-MAX_RECORDS:])


def _advanced(
    old: Belief, belief: Belief, agenda: Agenda, action: int, done_actions: bool, said_done: bool
) -> Belief:
    if agenda.flags & SAY_DONE and not said_done:
        return belief
    scene = scene_of(belief, agenda.table)
    cells, height, state, hand, _, _ = scene
    at = front_of(state, height)
    before = cells.item(at)
    if action == TOGGLE:
        earlier = scene_of(old, agenda.table)
        before, hand = earlier.cells.item(front_of(earlier.state, earlier.height)), earlier.hand
    elif action in (PICKUP, DROP):
        before = old.chart.at(*old.pose.front)
    if before & TILE == cells.item(at) & TILE:
        before = cells.item(at)
    progress = advance(agenda.table, belief.progress, cells, height, state, at, action, before, hand)
    if progress == belief.progress:
        return belief
    if agenda.flags & SAY_DONE and belief.dones + 1 < _DONES * (2 if belief.ledger.slips else 1):
        return belief._replace(dones=belief.dones + 1)
    verb = agenda.table.item((progress ^ belief.progress).bit_length() - 1, VERB)
    return belief._replace(
        progress=progress, signs=belief.signs | OWES_DONE * done_actions, referent=_subject(belief, verb)
    )


def _subject(belief: Belief, verb: int) -> tuple[int, int]:
    """The origin of the thing that has just met a clause."""
    if verb == HOLD:
        return belief.hand_origin
    cell = belief.pose[:2] if verb == REACH else belief.pose.front
    return next((record[2:] for record in belief.chart.moved if record[:2] == cell), cell)


def _settle_done(belief: Belief, agenda: Agenda, said_done: bool) -> Belief:
    """A clause that was not followed by `done` does not count, so its stage is begun again."""
    progress = belief.progress
    if not said_done and progress:
        progress &= agenda.table.item(progress.bit_length() - 1, NEEDS)
    return belief._replace(progress=progress, signs=belief.signs & ~OWES_DONE)


def _without_shut_doors(belief: Belief, agenda: Agenda) -> Belief:
    """Unmeets each clause whose door had to stay open and has not."""
    cells = scene_of(belief, agenda.in_any_state).cells
    open_doors = cells[(cells & TILE) >> 3 == OPEN_DOOR]
    progress = belief.progress
    for clause, row in enumerate(agenda.table):
        if row[FLAGS] & STAYS_OPEN and not (open_doors & row[SUBJECT]).any():
            progress &= ~(1 << clause)
    return belief._replace(progress=progress)
