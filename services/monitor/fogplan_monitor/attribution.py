"""Decides which action really ran, given the agent's new pose, when no new rule explains the step."""

from fogplan_core.belief.evidence import toggles_needed
from fogplan_core.belief.view_fit import ViewFit
from fogplan_core.tuning import TUNING
from fogplan_core.world.actions import (
    ACTION_NAMES,
    DONE,
    DROP,
    FORWARD,
    LEFT,
    PICKUP,
    PRIMITIVE_NAMES,
    RIGHT,
    TOGGLE,
)
from fogplan_core.world.episode_flags import KNOWS_HAND
from fogplan_core.world.grid import NOWHERE
from fogplan_core.world.tiles import NOTHING, UNSEEN
from fogplan_monitor import trials
from fogplan_monitor.diagnosis import (
    BLOCKED,
    CHANGED_EFFECT,
    INTERACTIONS,
    POSE_SLIP,
    WORLD_CHANGED,
    Diagnosis,
)
from fogplan_monitor.placing import MoveHypothesis


def reveals_hand(diagnosis: Diagnosis) -> bool:
    """Whether a drop has shown what a hidden hand held. If so, the belief about the hand is corrected."""
    is_unknown = diagnosis.belief.hand in (NOTHING, diagnosis.compiled_world.tables.stand_in)
    has_appeared = diagnosis.sent == DROP and diagnosis.front_before == NOTHING and diagnosis.front != NOTHING
    if diagnosis.view.hand is not None or not is_unknown or not has_appeared:
        return False
    diagnosis.hand_before = diagnosis.front
    diagnosis.ledger = diagnosis.ledger._replace(
        trials=tuple(each for each in diagnosis.ledger.trials if each.action != PICKUP)
    )
    diagnosis.diverge(CHANGED_EFFECT, diagnosis.cell, f"the hand held {diagnosis.shown(diagnosis.front)}")
    return True


def judge_move(diagnosis: Diagnosis, move: MoveHypothesis) -> int:
    """The action that took effect, when the pose has changed. It also records what that is evidence of."""
    belief, sent, (pose, action) = diagnosis.belief, diagnosis.sent, move[:2]
    if action == DONE:
        diagnosis.diverge(POSE_SLIP, pose[:2], f"the view fits {pose[:2]}, not {diagnosis.expected.pose[:2]}")
    elif sent is not None and action != sent:
        diagnosis.ledger = trials.with_slip(diagnosis.ledger)
        diagnosis.diverge(
            POSE_SLIP, pose[:2], f"{PRIMITIVE_NAMES[action]} ran in place of {ACTION_NAMES[sent]}"
        )
    elif action == FORWARD:
        if pose != diagnosis.predict(FORWARD).pose and not diagnosis.moves_by_chance:
            trials.note_stride(diagnosis, abs(pose.x - belief.pose.x) + abs(pose.y - belief.pose.y), pose)
        if diagnosis.view_is_unchanged:
            diagnosis.ledger = trials.with_blind_step(diagnosis.ledger, belief.pose, pose, belief.step + 1)
        else:
            trials.count_success(diagnosis, FORWARD)
    if diagnosis.hand != diagnosis.predict(action).hand and diagnosis.view.hand is not None:
        diagnosis.diverge(CHANGED_EFFECT, pose[:2], f"the hand now holds {diagnosis.shown(diagnosis.hand)}")
    return action


def judge_in_place(diagnosis: Diagnosis) -> int:
    """The action that took effect, when the pose has not changed. DONE stands for none."""
    sent, action, expected = diagnosis.sent, diagnosis.interaction(), diagnosis.expected
    if sent is None:
        return DONE if action is None else action
    should_work = expected.pose != diagnosis.belief.pose or bool(expected.edits)
    if action == sent or (action == DONE and not should_work):
        if should_work:
            trials.count_success(diagnosis, sent)
        return sent
    if action is not None and action != DONE:
        diagnosis.ledger = trials.with_slip(diagnosis.ledger)
        diagnosis.diverge(
            CHANGED_EFFECT, diagnosis.cell, f"{ACTION_NAMES[action]} ran in place of {ACTION_NAMES[sent]}"
        )
        return action
    if sent in (LEFT, RIGHT):
        diagnosis.ledger = trials.with_slip(diagnosis.ledger)
        diagnosis.diverge(POSE_SLIP, diagnosis.belief.pose[:2], f"a {ACTION_NAMES[sent]} turn did not happen")
    elif sent == FORWARD and diagnosis.mover_in_the_way():
        pass
    elif action == DONE:
        _record_failure(diagnosis, sent)
        if diagnosis.view.hand is None:
            _correct_hidden_hand(diagnosis, sent)
    else:
        return _report_unexplained_change(diagnosis, sent)
    return DONE


def _record_failure(diagnosis: Diagnosis, action: int) -> None:
    """Count and report an action that should have worked, and did nothing."""
    trials.count_failure(diagnosis, action)
    needed = toggles_needed(diagnosis.ledger, diagnosis.belief.world) if action == TOGGLE else 1
    if trials.failures_at(diagnosis.ledger, diagnosis.cell, action) >= needed:
        detail = f"{ACTION_NAMES[action]} did nothing at the {diagnosis.name(diagnosis.front_before)}"
        diagnosis.diverge(BLOCKED, diagnosis.cell, detail)


def _correct_hidden_hand(diagnosis: Diagnosis, sent: int) -> None:
    """Explain a failed pickup or drop by a wrong belief about a hand that the view hides."""
    ledger, belief, unknown = diagnosis.ledger, diagnosis.belief, diagnosis.compiled_world.tables.stand_in
    # One on an unseen cell only records that the cell is occupied.
    drops = [
        trial for trial in ledger.trials if trial.action == DROP and belief.chart.at(*trial[:2]) != UNSEEN
    ]
    failed_drops = sum(trial.failures for trial in drops)
    if sent == PICKUP and (ledger.rules or not belief.episode_flags & KNOWS_HAND):
        diagnosis.hand_before = unknown
    elif sent == DROP and (belief.hand == unknown or failed_drops >= TUNING.drops_to_empty_hand):
        diagnosis.ledger = ledger._replace(
            trials=tuple(trial for trial in ledger.trials if trial not in drops)
        )
        diagnosis.diverge(
            CHANGED_EFFECT, diagnosis.cell, f"{diagnosis.shown(belief.hand)} is no longer in hand"
        )
        diagnosis.hand_before = NOTHING


def _report_unexplained_change(diagnosis: Diagnosis, sent: int) -> int:
    """Report that the front cell or the hand changed as no rule says. Returns the action that took effect."""
    before, front = diagnosis.front_before, diagnosis.front
    found = f"{diagnosis.shown(front)} ahead and {diagnosis.shown(diagnosis.hand)} in hand"
    if sent not in INTERACTIONS or diagnosis.mover_in_the_way():
        diagnosis.diverge(WORLD_CHANGED, diagnosis.cell, f"there is now {found}")
        return DONE
    diagnosis.diverge(
        CHANGED_EFFECT, diagnosis.cell, f"{ACTION_NAMES[sent]} at the {diagnosis.name(before)} left {found}"
    )
    if front == before and diagnosis.expected.edits:
        trials.count_failure(diagnosis, sent)
    return sent if front != before else DONE


def judge_surroundings(diagnosis: Diagnosis, fit: ViewFit) -> None:
    """Report cells that changed untouched."""
    simulator = diagnosis.simulator
    if fit.structure_mismatches or fit.object_mismatches or fit.unexpected_movers or fit.repainted:
        was, cell = simulator.cells.item(fit.odd_at) & 0xFF, simulator.place(fit.odd_at)
        diagnosis.diverge(
            WORLD_CHANGED, cell, f"{diagnosis.shown(fit.odd_tile)} where there was {diagnosis.shown(was)}"
        )


def judge_locks(diagnosis: Diagnosis, fit: ViewFit) -> None:
    """Record a door that has locked again."""
    if fit.relocked_at != NOWHERE:
        diagnosis.ledger = trials.with_relocking(diagnosis.ledger, diagnosis.simulator.place(fit.relocked_at))
