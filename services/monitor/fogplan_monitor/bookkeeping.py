"""Updates to the ledger. Each returns a new one."""

from fogplan_core.actions import TOGGLE
from fogplan_core.belief import Pose
from fogplan_core.evidence import is_falsified
from fogplan_core.ledger import MAX_TRIES, BlindRun, Ledger, Rule, RuleKind, Trial
from fogplan_core.limits import MAX_RECORDS
from fogplan_core.rules import learned
from fogplan_core.tiles import DOORS, KEY, LOCKED_DOOR, NOTHING

_MOST_COUNTED = 1 << 15


def with_rule(ledger: Ledger, rule: Rule) -> Ledger:
    return ledger._replace(rules=(*without_rule(ledger, rule.kind, rule.subject).rules, rule))


def without_rule(ledger: Ledger, kind: RuleKind, subject: int = 0) -> Ledger:
    return ledger._replace(rules=tuple(rule for rule in ledger.rules if rule[:2] != (kind, subject)))


def with_slip(ledger: Ledger) -> Ledger:
    return ledger._replace(slips=min(ledger.slips + 1, _MOST_COUNTED))


def failures_at(ledger: Ledger, cell: tuple[int, int], action: int) -> int:
    return sum(trial.failures for trial in ledger.trials if trial[:3] == (*cell, action))


def with_failure(ledger: Ledger, cell: tuple[int, int], action: int, front: int, hand: int) -> Ledger:
    at_lock = action == TOGGLE and front >> 3 == LOCKED_DOOR and hand >> 3 == KEY
    key = (*cell, action, hand if at_lock else NOTHING)
    old = next((trial for trial in ledger.trials if trial[:4] == key), Trial(*key, 0, 0))
    new = old._replace(failures=min(old.failures + 1, _MOST_COUNTED))
    ledger = ledger._replace(trials=(*(trial for trial in ledger.trials if trial != old), new)[-MAX_RECORDS:])
    rule = learned(ledger, RuleKind.KEY_OPENS, front & 7)
    if at_lock and rule and rule.value == hand & 7 and is_falsified(ledger, new):
        return without_rule(ledger, RuleKind.KEY_OPENS, front & 7)
    return ledger


def with_success(ledger: Ledger, cell: tuple[int, int], action: int, front: int, hand: int) -> Ledger:
    """Clears the cell's failures. They were noise or, at a door, a sign that doors take several toggles."""
    here = [trial for trial in ledger.trials if trial[:3] == (*cell, action)]
    failures = sum(trial.failures for trial in here if trial.hand in (hand, NOTHING))
    if action == TOGGLE and DOORS >> (front >> 3) & 1:
        if failures and not ledger.slips:
            ledger = with_rule(ledger, Rule(RuleKind.TOGGLES, value=min(failures + 1, MAX_TRIES)))
        elif ledger.rules:
            ledger = without_rule(ledger, RuleKind.TOGGLES)
    elif failures:
        ledger = with_slip(ledger)
    if not here:
        return ledger
    trials = tuple(
        trial._replace(failures=0, successes=min(trial.successes + 1, _MOST_COUNTED))
        if trial in here
        else trial
        for trial in ledger.trials
    )
    return ledger._replace(trials=trials)


def with_contrary_turn(ledger: Ledger, ground: int) -> Ledger:
    """Noise seldom exchanges two turns in a row, or three where it has been seen to be strong."""
    count = ledger.contrary_turns + 1
    if count < (3 if ledger.slips > count else 2):
        return ledger._replace(contrary_turns=count)
    ledger = ledger._replace(contrary_turns=0)
    if learned(ledger, RuleKind.TURNS_EXCHANGED, ground):
        return without_rule(ledger, RuleKind.TURNS_EXCHANGED, ground)
    return with_rule(ledger, Rule(RuleKind.TURNS_EXCHANGED, ground))


def with_relocking(ledger: Ledger, cell: tuple[int, int]) -> Ledger:
    if cell in ledger.relocking:
        return ledger
    return ledger._replace(relocking=(*ledger.relocking, cell)[-MAX_RECORDS:])


def with_blind_step(ledger: Ledger, start: Pose, end: Pose, step: int) -> Ledger:
    run = ledger.blind_run
    length = abs(end.x - start.x) + abs(end.y - start.y)
    if run is None or run[:2] != start[:2]:
        return ledger._replace(blind_run=BlindRun(*end, length, step, length))
    straight = min(length + run.length * (run.heading == start.heading), _MOST_COUNTED)
    unchecked = min(length + run.unchecked, _MOST_COUNTED)
    return ledger._replace(blind_run=BlindRun(*end, straight, run.first_step, unchecked))
