"""What an action really did, given where it left the agent, when no new rule explains it."""

from functools import partial
from operator import eq

from fogplan_core.belief.evidence import support_of, toggles_needed
from fogplan_core.belief.fit import Fit
from fogplan_core.belief.ledger import Support
from fogplan_core.belief.signs import KNOWS_HAND
from fogplan_core.world.actions import ACTION_NAMES, DONE, DROP, FORWARD, LEFT, PICKUP, RIGHT, TOGGLE
from fogplan_core.world.grid import NOWHERE
from fogplan_core.world.rows import Traits
from fogplan_core.world.tables import JUMPS, MAY_MOVE, MOVES
from fogplan_core.world.tiles import NOTHING
from fogplan_monitor.inquiry import BLOCKED, CHANGED_EFFECT, INTERACTIONS, POSE_SLIP, WORLD_CHANGED, Inquiry
from fogplan_monitor.learn import trials
from fogplan_monitor.learn.motion import learn_stride, learn_turn
from fogplan_monitor.learn.rows import with_row, without_rows
from fogplan_monitor.learn.teaching import doubt_own_toggle, text_of
from fogplan_monitor.localise.placing import Move

# Frames with such a thing in them and none seen to move, after which it no longer counts as moving.
_MOVERS_SETTLE = 10
# Drops that came to nothing, after which a hand that the view hides counts as empty.
_EMPTY_HANDED = 4


def judge_move(inquiry: Inquiry, move: Move) -> int:
    """The action that took effect, when the pose has changed."""
    belief, sent, (pose, action) = inquiry.belief, inquiry.sent, move[:2]
    if sent in (LEFT, RIGHT) and action in (LEFT, RIGHT):
        learn_turn(inquiry, contrary=action != sent)
    if sent is not None and action != sent:
        inquiry.ledger = trials.with_slip(inquiry.ledger)
        inquiry.diverge(POSE_SLIP, pose[:2], f"{ACTION_NAMES[action]} ran in place of {ACTION_NAMES[sent]}")
    elif action == FORWARD:
        if pose != inquiry.predict(FORWARD).pose:
            learn_stride(inquiry, abs(pose.x - belief.pose.x) + abs(pose.y - belief.pose.y), pose)
        if inquiry.is_blind:
            inquiry.ledger = trials.with_blind_step(inquiry.ledger, belief.pose, pose, belief.step + 1)
        else:
            trials.count_success(inquiry, FORWARD)
    if inquiry.hand != inquiry.predict(action).hand and inquiry.view.hand is not None:
        inquiry.diverge(CHANGED_EFFECT, pose[:2], f"the hand now holds {inquiry.shown(inquiry.hand)}")
    return action


def judge_in_place(inquiry: Inquiry) -> int:
    """The action that took effect, when the pose is as it was."""
    sent, action, expected = inquiry.sent, inquiry.interaction(), inquiry.expected
    if sent is None:
        return DONE if action is None else action
    should_work = expected.pose != inquiry.belief.pose or bool(expected.edits)
    if action == sent or (action == DONE and not should_work):
        if should_work:
            trials.count_success(inquiry, sent)
        return sent
    if action is not None and action != DONE:
        inquiry.ledger = trials.with_slip(inquiry.ledger)
        inquiry.diverge(
            CHANGED_EFFECT, inquiry.cell, f"{ACTION_NAMES[action]} ran in place of {ACTION_NAMES[sent]}"
        )
        return action
    if sent in (LEFT, RIGHT):
        inquiry.ledger = trials.with_slip(inquiry.ledger)
        inquiry.diverge(POSE_SLIP, inquiry.belief.pose[:2], f"a {ACTION_NAMES[sent]} turn did not happen")
    elif sent == FORWARD and inquiry.mover_in_the_way():
        pass
    elif action == DONE:
        _failed(inquiry, sent)
        if inquiry.view.hand is None:
            _suspect_the_hand(inquiry, sent)
    else:
        return _odd_effect(inquiry, sent)
    return DONE


def _failed(inquiry: Inquiry, action: int) -> None:
    trials.count_failure(inquiry, action)
    needed = toggles_needed(inquiry.ledger, inquiry.belief.world) if action == TOGGLE else 1
    if trials.failures_at(inquiry.ledger, inquiry.cell, action) >= needed:
        detail = f"{ACTION_NAMES[action]} did nothing at the {inquiry.name(inquiry.front_before)}"
        inquiry.diverge(BLOCKED, inquiry.cell, detail)
    physics, tile = inquiry.physics, inquiry.front_before
    if any(was == tile and not row.flags & JUMPS for row in physics.ground for was, _ in row.changes):
        doubt_own_toggle(inquiry, text_of(physics, tile))


def _suspect_the_hand(inquiry: Inquiry, sent: int) -> None:
    """A view that hides the hand does not show it fill or empty. Then it is to blame, and not the cells."""
    ledger, belief, unknown = inquiry.ledger, inquiry.belief, inquiry.physics.tables.stand_in
    failed_drops = sum(trial.failures for trial in ledger.trials if trial.action == DROP)
    if sent == PICKUP and (ledger.rules or not belief.signs & KNOWS_HAND):
        inquiry.hand_before = unknown
    elif sent == DROP and (belief.hand == unknown or failed_drops >= _EMPTY_HANDED):
        inquiry.ledger = ledger._replace(
            trials=tuple(trial for trial in ledger.trials if trial.action != DROP)
        )
        inquiry.diverge(CHANGED_EFFECT, inquiry.cell, f"{inquiry.shown(belief.hand)} is no longer in hand")
        inquiry.hand_before = NOTHING


def _odd_effect(inquiry: Inquiry, sent: int) -> int:
    """The front cell or the hand changed as no rule says."""
    before, front = inquiry.front_before, inquiry.front
    found = f"{inquiry.shown(front)} ahead and {inquiry.shown(inquiry.hand)} in hand"
    if sent not in INTERACTIONS or inquiry.mover_in_the_way():
        inquiry.diverge(WORLD_CHANGED, inquiry.cell, f"there is now {found}")
        return DONE
    inquiry.diverge(
        CHANGED_EFFECT, inquiry.cell, f"{ACTION_NAMES[sent]} at the {inquiry.name(before)} left {found}"
    )
    if front == before and inquiry.expected.edits:
        trials.count_failure(inquiry, sent)
    return sent if front != before else DONE


def judge_surroundings(inquiry: Inquiry, fit: Fit) -> None:
    """Report what changed untouched, and learn whether what may move does."""
    board = inquiry.board
    if fit.structure or fit.things or fit.unexpected_movers:
        was, cell = board.cells.item(fit.odd_at) & 0xFF, board.place(fit.odd_at)
        inquiry.diverge(
            WORLD_CHANGED, cell, f"{inquiry.shown(fit.odd_tile)} where there was {inquiry.shown(was)}"
        )
    moved = fit.movers_in_plain_sight or (fit.unexpected_movers and inquiry.movers & MAY_MOVE)
    ledger = inquiry.ledger
    for row, support in zip(ledger.rules, support_of(ledger), strict=True):
        if isinstance(row, Traits) and row.moves and (moved or fit.movers or fit.movers_at_rest):
            at_rest = 0 if moved else support.contradicted + 1
            kept = with_row(inquiry.ledger, row, Support(support.confirmed, at_rest))
            inquiry.ledger = (
                kept if at_rest < _MOVERS_SETTLE else without_rows(inquiry.ledger, partial(eq, row))
            )
    if inquiry.trusts_pose and moved and fit.unexpected_movers and not board.traits(fit.mover) & MOVES:
        inquiry.ledger = with_row(
            inquiry.ledger, Traits(inquiry.physics.legend.tiles[fit.mover].kind, moves=True)
        )


def judge_locks(inquiry: Inquiry, fit: Fit) -> None:
    """Note a door that has locked again."""
    if fit.relocked_at != NOWHERE:
        inquiry.ledger = trials.with_relocking(inquiry.ledger, inquiry.board.place(fit.relocked_at))
