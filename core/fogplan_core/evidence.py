"""When the ledger's counts are enough to stop relying on a transition."""

from fogplan_core.actions import TOGGLE
from fogplan_core.ledger import Ledger, RuleKind, Trial
from fogplan_core.rules import learned

_PATIENCE = 2
MOST_PATIENCE = 4  # once actions have been seen to slip


def is_falsified(ledger: Ledger, trial: Trial) -> bool:
    """One failure may be a dropped action, so it takes two in a row, and more where slips were seen."""
    patience = MOST_PATIENCE if ledger.slips else _PATIENCE
    if trial.action == TOGGLE and (toggles := learned(ledger, RuleKind.TOGGLES)):
        patience += toggles.value - 1
    return trial.failures >= patience
