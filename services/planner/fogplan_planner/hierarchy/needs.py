"""Scores the refills of needs, which are counters that drain and must stay above zero.

The step at which a need runs out is treated as a deadline for reaching a refill.
"""

from fogplan_core.kernel import kernel
from fogplan_core.world.tables import ANY
from fogplan_planner.hierarchy.domain import Operator
from fogplan_planner.hierarchy.routes import UNREACHED
from fogplan_planner.hierarchy.terrain import Terrain
from fogplan_planner.hierarchy.tuning import TUNING


@kernel
def time_left(terrain: Terrain, need: int) -> int:
    """The steps until a need runs out, less half of a durative action that will soon be due."""
    domain, counters = terrain.domain, terrain.state.counters
    steps = counters[need] * domain.drain_period[need]
    for index in range(len(domain.operators)):
        operator = domain.operators[index]
        if operator.until != ANY and operator.refills not in (ANY, need):
            own = counters[operator.refills] * domain.drain_period[operator.refills]
            steps -= duration_of(terrain, operator) // 2 if own < 2 * TUNING.deadline_margin else 0
    return steps


@kernel
def first_deadline(terrain: Terrain) -> int:
    """The steps until the first need runs out; UNREACHED if there is none."""
    steps = UNREACHED
    for need in range(terrain.domain.counter_count):
        period = terrain.domain.drain_period[need]
        if period:
            steps = min(steps, terrain.state.counters[need] * period - terrain.step % period)
    return steps


@kernel
def duration_of(terrain: Terrain, operator: Operator) -> int:
    """The steps that a durative action would take."""
    missing = max(operator.until_amount - terrain.state.counters[operator.until], 0)
    return operator.period * -(-missing // operator.adds[operator.until])


@kernel
def can_spare(terrain: Terrain, operator: Operator) -> bool:
    """Whether every other need would outlast a durative action."""
    domain, steps = terrain.domain, duration_of(terrain, operator)
    for need in range(domain.counter_count):
        period = domain.drain_period[need]
        if period and need != operator.refills and terrain.state.counters[need] * period < steps:
            return False
    return True


@kernel
def refill_score(terrain: Terrain, operator: Operator, distance: int, is_committed: bool) -> int:
    """The score of a refill at a distance: urgent, worth the detour, or UNREACHED if it can wait."""
    domain, need = terrain.domain, operator.refills
    left, missing = time_left(terrain, need), domain.maximum[need] - terrain.state.counters[need]
    gain = operator.adds[need]
    # The margin is at most a third of what a full counter lasts, or a short one would always be urgent.
    margin = min(TUNING.deadline_margin, domain.maximum[need] * domain.drain_period[need] // 3)
    is_at_hand, lasts = distance <= 1, terrain.state.counters[need] * domain.drain_period[need]
    if missing >= gain and is_at_hand and is_committed and operator.until == ANY:
        return distance - TUNING.urgency_bonus - margin
    # During a peak, going without for a while is safer than going out.
    is_peak = terrain.peak_left > 0 and not terrain.until_peak
    can_endure = (
        is_peak
        and operator.until == ANY
        and lasts + TUNING.peak_endurance > terrain.peak_left + is_committed * margin // 2
    )
    if missing and left - distance < margin + is_committed * margin // 2 and (is_at_hand or not can_endure):
        return distance + left // 4 - TUNING.urgency_bonus
    is_short = lasts - terrain.until_peak < TUNING.peak_share * terrain.peak_left and missing > 1
    if is_short and operator.until == ANY and 0 < terrain.until_peak < TUNING.peak_preparation:
        return distance - TUNING.preparation_bonus
    detour = missing * domain.drain_period[need] // TUNING.top_up_divisor
    is_worthwhile = missing >= (1 if is_committed else max(2, gain // 2))
    if operator.until == ANY and is_worthwhile and distance <= detour * (1 + is_committed):
        return distance - TUNING.top_up_bonus
    return UNREACHED
