"""A target: a pose to go to, and what to do there."""

from fogplan_core.kernel import kernel
from fogplan_core.record import Record
from fogplan_core.world.tables import ANY
from fogplan_planner.hierarchy.motives import NO_MOTIVE, TO_GET_THROUGH
from fogplan_planner.hierarchy.tuning import TUNING


class Target(Record):
    """The best of the targets offered so far."""

    score: int  # in steps, with every bonus; lower is better
    pose: int  # NOWHERE until one is offered
    operator: int  # to apply there; ANY to look, or to wait
    means: int  # an intermediate motive between the operator and `end`, such as TO_SEARCH; or NO_MOTIVE
    end: int  # the purpose, as in "means and end": the motive that the target serves
    committed: int  # the `end` of the last step's target


@kernel
def offer(target: Target, score: int, pose: int, operator: int, means: int, end: int) -> None:
    """Replace the target if this one scores lower. The last step's `end` gets a bonus, for hysteresis."""
    score -= TUNING.commitment_bonus * (end == target.committed)
    if score < target.score:
        target.score, target.pose, target.operator, target.means, target.end = (
            score,
            pose,
            operator,
            means,
            end,
        )


@kernel
def could_win(target: Target, score: int) -> bool:
    """Whether an offer with this score might be taken."""
    return score - TUNING.commitment_bonus < target.score


@kernel
def is_urgent(target: Target) -> bool:
    """Whether the score is as low as that of an urgent refill, which raises the lookahead's step price."""
    return target.score < -TUNING.urgency_bonus // 2


@kernel
def is_wait(target: Target, pose: int) -> bool:
    return target.pose == pose and target.operator == ANY


@kernel
def commitment_for(end: int) -> int:
    """Encode a motive for the belief's `commitment`, in which 0 is none."""
    return 0 if end == NO_MOTIVE else end - TO_GET_THROUGH + 1


@kernel
def end_of(commitment: int) -> int:
    """Decode the belief's `commitment` to a motive."""
    return NO_MOTIVE if commitment == 0 else commitment + TO_GET_THROUGH - 1
