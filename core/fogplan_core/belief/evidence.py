"""Thresholds on the ledger's counts: when to trust a learned row, and when to give up on an action."""

from fogplan_core.belief.ledger import Ledger, Support, Trial
from fogplan_core.world.actions import TOGGLE
from fogplan_core.world.model import World
from fogplan_core.world.rows import Traits

_FAILURE_THRESHOLD = 2
NOISY_FAILURE_THRESHOLD = 4  # once actions have been seen to slip
SETTLED = Support(confirmed=3, contradicted=0)  # enough evidence to stop checking a row


def is_noisy(ledger: Ledger) -> bool:
    """Whether an action has been seen to slip, in this episode or in one whose lessons were kept."""
    return bool(ledger.slips or ledger.model.noisy)


def failure_threshold(ledger: Ledger) -> int:
    """How many consecutive failures show that an action does not work. One alone may be a slip."""
    return NOISY_FAILURE_THRESHOLD if is_noisy(ledger) else _FAILURE_THRESHOLD


def toggles_needed(ledger: Ledger, world: World) -> int:
    """The most toggles that any tile is declared or learned to need."""
    return max(
        (row.tries or 1 for row in (*ledger.rules, *world.parts.tiles) if isinstance(row, Traits)), default=1
    )


def is_falsified(ledger: Ledger, world: World, trial: Trial) -> bool:
    """Whether the trial's action has failed so often that the search must not rely on it."""
    return trial.failures >= failure_threshold(ledger) + (
        toggles_needed(ledger, world) - 1 if trial.action == TOGGLE else 0
    )


def support_of(ledger: Ledger) -> tuple[Support, ...]:
    """The evidence for each learned row, in order."""
    support = ledger.model.support[: len(ledger.rules)]
    return support + (SETTLED,) * (len(ledger.rules) - len(support))


def is_tentative(support: Support) -> bool:
    """Whether the monitor must still check each use of the row."""
    return support.confirmed < SETTLED.confirmed or support.contradicted > 0
