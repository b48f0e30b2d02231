"""When the ledger's counts are enough to rely on a row, or to stop relying on a transition."""

from fogplan_core.belief.ledger import Ledger, Support, Trial
from fogplan_core.world.actions import TOGGLE
from fogplan_core.world.model import World
from fogplan_core.world.rows import Traits

_FAILURE_THRESHOLD = 2
NOISY_FAILURE_THRESHOLD = 4  # once actions have been seen to slip
SETTLED = Support(3, 0)


def is_noisy(ledger: Ledger) -> bool:
    """Whether an action has been seen to slip, in this episode or in one that it has learned from."""
    return bool(ledger.slips or ledger.model.noisy)


def failure_threshold(ledger: Ledger) -> int:
    """One failure may be a dropped action, so it takes two in a row, and more where slips were seen."""
    return NOISY_FAILURE_THRESHOLD if is_noisy(ledger) else _FAILURE_THRESHOLD


def toggles_needed(ledger: Ledger, world: World) -> int:
    return max(
        (row.tries or 1 for row in (*ledger.rules, *world.parts.tiles) if isinstance(row, Traits)), default=1
    )


def is_falsified(ledger: Ledger, world: World, trial: Trial) -> bool:
    return trial.failures >= failure_threshold(ledger) + (
        toggles_needed(ledger, world) - 1 if trial.action == TOGGLE else 0
    )


def support_of(ledger: Ledger) -> tuple[Support, ...]:
    """One for each learned row."""
    support = ledger.model.support[: len(ledger.rules)]
    return support + (SETTLED,) * (len(ledger.rules) - len(support))


def is_tentative(support: Support) -> bool:
    return support.confirmed < SETTLED.confirmed or support.contradicted > 0
