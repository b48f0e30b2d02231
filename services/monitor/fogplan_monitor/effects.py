"""What an action really did, given where it left the agent, and what that teaches."""

from fogplan_core.actions import ACTION_NAMES, DONE, DROP, FORWARD, LEFT, RIGHT, TOGGLE
from fogplan_core.belief import Pose
from fogplan_core.fit import Fit, fit_at, is_blind
from fogplan_core.ledger import Rule, RuleKind
from fogplan_core.rules import learned
from fogplan_core.tiles import KEY, LOCKED_DOOR, NOTHING, OPEN_DOOR, SHUT_DOOR, tile_name
from fogplan_monitor import bookkeeping
from fogplan_monitor.inquiry import BLOCKED, CHANGED_EFFECT, INTERACTIONS, POSE_SLIP, WORLD_CHANGED, Inquiry
from fogplan_monitor.whereabouts import Move, learn_stride

# Frames with a ball in them and none seen to move, after which balls no longer count as moving.
_BALLS_SETTLE = 10
# Drops that came to nothing, after which a hand that the view hides counts as empty.
_EMPTY_HANDED = 4
_DOOR_STATES = {OPEN_DOOR: "open ", SHUT_DOOR: "shut ", LOCKED_DOOR: "locked "}


def judge_move(inquiry: Inquiry, move: Move) -> int:
    """The action that took effect, when the pose has changed."""
    belief, sent, (pose, action, _, _) = inquiry.belief, inquiry.sent, move
    if sent in (LEFT, RIGHT) and action == sent ^ 1:
        inquiry.ledger = bookkeeping.with_contrary_turn(inquiry.ledger, belief.chart.at(pose.x, pose.y))
    elif sent in (LEFT, RIGHT) and action == sent:
        inquiry.ledger = inquiry.ledger._replace(contrary_turns=0)
    if sent is not None and action != sent:
        inquiry.ledger = bookkeeping.with_slip(inquiry.ledger)
        inquiry.diverge(POSE_SLIP, pose[:2], f"{ACTION_NAMES[action]} ran in place of {ACTION_NAMES[sent]}")
    elif action == FORWARD:
        if pose != inquiry.predict(FORWARD).pose:
            learn_stride(inquiry, abs(pose.x - belief.pose.x) + abs(pose.y - belief.pose.y), pose)
        if is_blind(belief, inquiry.view):
            inquiry.ledger = bookkeeping.with_blind_step(inquiry.ledger, belief.pose, pose, belief.step + 1)
        else:
            _worked(inquiry, FORWARD)
    if inquiry.hand != belief.hand:
        inquiry.diverge(CHANGED_EFFECT, pose[:2], f"the hand now holds {_shown(inquiry.hand)}")
    return action


def judge_in_place(inquiry: Inquiry) -> int:
    """The action that took effect, when the pose is as it was."""
    sent, action, expected = inquiry.sent, inquiry.interaction(), inquiry.expected
    if sent is None:
        return DONE if action is None else action
    should_work = expected.pose != inquiry.belief.pose or expected.touched is not None
    if action == sent or (action == DONE and not should_work):
        if should_work:
            _worked(inquiry, sent)
        return sent
    if action is not None and action != DONE:
        inquiry.ledger = bookkeeping.with_slip(inquiry.ledger)
        inquiry.diverge(
            CHANGED_EFFECT, inquiry.cell, f"{ACTION_NAMES[action]} ran in place of {ACTION_NAMES[sent]}"
        )
        return action
    if sent in (LEFT, RIGHT):
        inquiry.ledger = bookkeeping.with_slip(inquiry.ledger)
        inquiry.diverge(POSE_SLIP, inquiry.belief.pose[:2], f"a {ACTION_NAMES[sent]} turn did not happen")
    elif sent == FORWARD and inquiry.ball_in_the_way():
        pass
    elif action == DONE:
        _failed(inquiry, sent)
        if sent == DROP and inquiry.view.hand is None and _had_nothing_to_drop(inquiry):
            return DROP
    else:
        return _odd_effect(inquiry, sent)
    return DONE


def judge_surroundings(inquiry: Inquiry, fit: Fit) -> None:
    """Report what changed untouched, and learn whether balls move."""
    rolling = learned(inquiry.ledger, RuleKind.BALLS_MOVE)
    if fit.structure or fit.things or (fit.balls and not rolling):
        chart = inquiry.belief.chart
        cell = fit.i + chart.left, fit.j + chart.top
        inquiry.diverge(WORLD_CHANGED, cell, f"{_shown(fit.tile)} where there was {_shown(chart.at(*cell))}")
    if fit.balls_in_plain_sight or (fit.balls and inquiry.balls_move and not rolling):
        if not rolling or rolling.value:
            inquiry.set_rule(Rule(RuleKind.BALLS_MOVE))
    elif rolling and (fit.balls or fit.balls_at_rest):
        inquiry.set_rule(rolling._replace(value=rolling.value + 1), holds=rolling.value + 1 < _BALLS_SETTLE)


def judge_locks(inquiry: Inquiry, pose: Pose) -> None:
    """Note a door that has locked again."""
    fit, chart = fit_at(inquiry.belief, inquiry.view, pose), inquiry.belief.chart
    if fit.relocked_at >= 0:
        i, j = divmod(fit.relocked_at, chart.tiles.shape[1])
        inquiry.ledger = bookkeeping.with_relocking(inquiry.ledger, (i + chart.left, j + chart.top))


def _worked(inquiry: Inquiry, action: int) -> None:
    inquiry.ledger = bookkeeping.with_success(
        inquiry.ledger, inquiry.cell, action, inquiry.front_before, inquiry.belief.hand
    )


def _count_failure(inquiry: Inquiry, action: int) -> None:
    inquiry.ledger = bookkeeping.with_failure(
        inquiry.ledger, inquiry.cell, action, inquiry.front_before, inquiry.belief.hand
    )


def _failed(inquiry: Inquiry, action: int) -> None:
    _count_failure(inquiry, action)
    toggles = learned(inquiry.ledger, RuleKind.TOGGLES) if action == TOGGLE else None
    if not toggles or bookkeeping.failures_at(inquiry.ledger, inquiry.cell, action) >= toggles.value:
        detail = f"{ACTION_NAMES[action]} did nothing at the {tile_name(inquiry.front_before)}"
        inquiry.diverge(BLOCKED, inquiry.cell, detail)


def _had_nothing_to_drop(inquiry: Inquiry) -> bool:
    """A full view does not show a key break or vanish. Then the hand is to blame, and not the cells."""
    ledger = inquiry.ledger
    if sum(trial.failures for trial in ledger.trials if trial.action == DROP) < _EMPTY_HANDED:
        return False
    inquiry.ledger = ledger._replace(trials=tuple(trial for trial in ledger.trials if trial.action != DROP))
    inquiry.diverge(CHANGED_EFFECT, inquiry.cell, f"{_shown(inquiry.belief.hand)} is no longer in hand")
    return True


def _odd_effect(inquiry: Inquiry, sent: int) -> int:
    """The front cell or the hand changed as no rule says."""
    before, front, held = inquiry.front_before, inquiry.front, inquiry.belief.hand
    if sent == TOGGLE and before >> 3 == LOCKED_DOOR and front >> 3 == OPEN_DOOR and held >> 3 == KEY:
        _unlocked(inquiry, before, held)
        return TOGGLE
    found = f"{_shown(front)} ahead and {_shown(inquiry.hand)} in hand"
    if sent not in INTERACTIONS or inquiry.ball_in_the_way():
        inquiry.diverge(WORLD_CHANGED, inquiry.cell, f"there is now {found}")
        return DONE
    inquiry.diverge(
        CHANGED_EFFECT, inquiry.cell, f"{ACTION_NAMES[sent]} at the {tile_name(before)} left {found}"
    )
    if front != before:
        return sent
    if inquiry.expected.touched is not None:
        _count_failure(inquiry, sent)
    return DONE


def _unlocked(inquiry: Inquiry, lock: int, key: int) -> None:
    _worked(inquiry, TOGGLE)
    if inquiry.expected.touched is None:
        inquiry.set_rule(Rule(RuleKind.KEY_OPENS, lock & 7, key & 7), holds=key & 7 != lock & 7)
        inquiry.diverge(CHANGED_EFFECT, inquiry.cell, f"the {tile_name(key)} opened the {tile_name(lock)}")
    used_up = inquiry.hand == NOTHING
    if used_up != bool(learned(inquiry.ledger, RuleKind.KEY_USED_UP)):
        inquiry.set_rule(Rule(RuleKind.KEY_USED_UP), holds=used_up)
        detail = f"unlocking the {tile_name(lock)} {'took' if used_up else 'left'} the key"
        inquiry.diverge(CHANGED_EFFECT, inquiry.cell, detail)


def _shown(tile: int) -> str:
    return "nothing" if tile == NOTHING else f"the {_DOOR_STATES.get(tile >> 3, '')}{tile_name(tile)}"
