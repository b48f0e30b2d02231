"""Counts the failures and successes of actions on single cells."""

from fogplan_core.belief import Pose
from fogplan_core.belief.evidence import is_falsified, is_noisy
from fogplan_core.belief.examples import NO_EFFECT, Cause, Effect, Event, Example
from fogplan_core.belief.ledger import Ledger, Trial
from fogplan_core.belief.map_simulator import Outcome
from fogplan_core.belief.packing import blind_run_of, blind_run_record
from fogplan_core.limits import MAX_RECORDS
from fogplan_core.tuning import TUNING
from fogplan_core.world.actions import AHEAD_X, AHEAD_Y, FORWARD, TOGGLE
from fogplan_core.world.rows import MAX_TRIES
from fogplan_core.world.tables import DOORWAY, LOCK, TOOL
from fogplan_core.world.tiles import NOTHING
from fogplan_monitor.diagnosis import CHANGED_EFFECT, Cell, Diagnosis
from fogplan_monitor.learn.online.revision import with_evidence
from fogplan_monitor.screen import extend_run

_MAX_COUNTED = 1 << 15


def with_slip(ledger: Ledger) -> Ledger:
    """The ledger with one more action counted as dropped or replaced."""
    return ledger._replace(slips=min(ledger.slips + 1, _MAX_COUNTED))


def failures_at(ledger: Ledger, cell: Cell, action: int) -> int:
    return sum(trial.failures for trial in ledger.trials if trial[:3] == (*cell, action))


def with_failure(ledger: Ledger, cell: Cell, action: int, tool: int = NOTHING, times: int = 1) -> Ledger:
    key = (*cell, action, tool)
    old = next((trial for trial in ledger.trials if trial[:4] == key), Trial(*key, 0, 0))
    new = old._replace(failures=min(old.failures + times, _MAX_COUNTED))
    return ledger._replace(trials=(*(trial for trial in ledger.trials if trial != old), new)[-MAX_RECORDS:])


def without_trials(ledger: Ledger, cell: Cell, action: int) -> Ledger:
    return ledger._replace(trials=tuple(trial for trial in ledger.trials if trial[:3] != (*cell, action)))


def forget_cleared(diagnosis: Diagnosis, pose: Pose, outcome: Outcome) -> None:
    """Forget the failures to enter each cell that now holds another tile."""
    blocked = [trial[:2] for trial in diagnosis.ledger.trials if trial.action == FORWARD]
    now = outcome.edits | diagnosis.visible(pose) if blocked else {}
    for cell in blocked:
        was = diagnosis.belief.chart.at(*cell)
        if was != NOTHING and now.get(cell, was) != was:
            diagnosis.ledger = without_trials(diagnosis.ledger, cell, FORWARD)


def invisible_walls(diagnosis: Diagnosis) -> set[Cell]:
    """The cells that have repeatedly failed to be entered."""
    ledger, world = diagnosis.ledger, diagnosis.belief.world
    return {
        (trial.x, trial.y)
        for trial in ledger.trials
        if trial.action == FORWARD and is_falsified(ledger, world, trial)
    }


def extend_invisible_wall(diagnosis: Diagnosis, cell: Cell, heading: int) -> None:
    """Stop the agent from feeling its way along an invisible wall that it may not be getting past.

    If a blocked cell lies beside another, they may be one cell: the step aside between them may have failed
    unseen. The next step in that direction is marked as failing.
    """
    (x, y), dx, dy, walls = cell, AHEAD_X[heading], AHEAD_Y[heading], invisible_walls(diagnosis)
    for across, down in ((dy, dx), (-dy, -dx)):
        if (x - across, y - down) in walls:
            onward = x - dx + across, y - dy + down
            diagnosis.ledger = with_failure(diagnosis.ledger, onward, FORWARD, times=TUNING.inferred_failures)


def count_failure(diagnosis: Diagnosis, action: int) -> None:
    """Count a failure of an action on the front cell."""
    traits, hand = diagnosis.simulator.traits, diagnosis.belief.hand
    at_lock = action == TOGGLE and traits(diagnosis.front_before) & LOCK and traits(hand) & TOOL
    diagnosis.ledger = with_failure(diagnosis.ledger, diagnosis.cell, action, hand if at_lock else NOTHING)
    run, pose = diagnosis.ledger.blind_run, diagnosis.belief.pose
    if action == FORWARD and run and run[:2] == pose[:2] and diagnosis.cell in invisible_walls(diagnosis):
        extend_invisible_wall(diagnosis, diagnosis.cell, pose.heading)


def count_success(diagnosis: Diagnosis, action: int) -> None:
    """Count a success on the front cell, and clear its failures.

    They were noise or, at a door, a sign that doors take several toggles.
    """
    ledger, front = diagnosis.ledger, diagnosis.front_before
    here = [trial for trial in ledger.trials if trial[:3] == (*diagnosis.cell, action)]
    failures = sum(trial.failures for trial in here if trial.hand in (diagnosis.belief.hand, NOTHING))
    if action == TOGGLE and diagnosis.simulator.traits(front) & DOORWAY:
        if not (failures and is_noisy(ledger)):
            effect = Effect("tries", min(failures + 1, MAX_TRIES)) if failures else NO_EFFECT
            event = Event("toggle", diagnosis.compiled_world.legend.tiles[front])
            ledger = with_evidence(
                ledger, diagnosis.belief.world, [Example((Cause(event, "tries", (effect,)),))]
            )
    elif failures:
        ledger = with_slip(ledger)
    cleared = (
        trial._replace(failures=0, successes=min(trial.successes + 1, _MAX_COUNTED))
        if trial in here
        else trial
        for trial in ledger.trials
    )
    diagnosis.ledger = ledger._replace(trials=tuple(cleared))


def note_stride(diagnosis: Diagnosis, stride: int, pose: Pose) -> None:
    """Report a step that covered another distance than was predicted."""
    diagnosis.diverge(CHANGED_EFFECT, pose[:2], f"a step covered {stride} cell{'s' * (stride > 1)}")
    if not diagnosis.ledger.slips:
        # Earlier steps may have been as long, and mapped as short. Later changes of stride are noise.
        diagnosis.ledger, diagnosis.forget_since = diagnosis.ledger._replace(blind_run=None, trials=()), 0
    diagnosis.ledger = with_slip(diagnosis.ledger)


def with_relocking(ledger: Ledger, cell: Cell) -> Ledger:
    return (
        ledger
        if cell in ledger.relocking
        else ledger._replace(relocking=(*ledger.relocking, cell)[-MAX_RECORDS:])
    )


def with_blind_step(ledger: Ledger, start: Pose, end: Pose, step: int) -> Ledger:
    """The ledger with one more step that left the view unchanged."""
    run = blind_run_record(ledger.blind_run)
    extend_run(run, start.x, start.y, end.x, end.y, start.heading, step)
    return ledger._replace(blind_run=blind_run_of(run))
