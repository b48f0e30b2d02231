"""Chooses why to stay in a shelter: to wait, to heal, to sit out a peak, or to take a durative action."""

from fogplan_core.kernel import kernel
from fogplan_core.record import Record
from fogplan_core.world.tables import ANY
from fogplan_planner.hierarchy.agenda import Agenda
from fogplan_planner.hierarchy.domain import injury_price
from fogplan_planner.hierarchy.motives import NO_MOTIVE, TO_PASS_TIME, TO_RECOVER, TO_SHELTER, TO_SIT_OUT
from fogplan_planner.hierarchy.needs import can_spare, duration_of, refill_score
from fogplan_planner.hierarchy.routes import UNREACHED
from fogplan_planner.hierarchy.shelter import Shelter
from fogplan_planner.hierarchy.target import Target, offer
from fogplan_planner.hierarchy.terrain import Terrain
from fogplan_planner.hierarchy.tuning import TUNING


class Stay(Record):
    """The best reason to stay in a shelter, and what to do there."""

    score: int  # as a target's, without the way there; UNREACHED if there is no reason
    operator: int  # the durative action to take there, or ANY to wait
    end: int  # the motive, as in `Target.end`


@kernel
def choose_stay(stay: Stay, agenda: Agenda, terrain: Terrain, committed: int, distance: int) -> None:
    """Compare the reasons, for a shelter this many steps away. The further it is, the sooner some apply."""
    domain = terrain.domain
    stay.score, stay.operator, stay.end = (
        TUNING.idle_score if agenda.may_wait else UNREACHED,
        ANY,
        TO_PASS_TIME,
    )
    if _can_heal(terrain):
        # A rest that has begun goes on to better health than would have started it.
        price = injury_price(domain, max(terrain.health - (committed == TO_RECOVER), 1))
        stay.score, stay.end = max(TUNING.rest_score - price, -TUNING.urgency_bonus // 2), TO_RECOVER
    lead = distance + TUNING.peak_lead * (1 + (committed == TO_SIT_OUT))
    if terrain.peak_left and terrain.until_peak <= lead and TUNING.peak_score < stay.score:
        stay.score, stay.end = TUNING.peak_score, TO_SIT_OUT
    for index in range(len(domain.operators)):
        operator, entry = domain.operators[index], agenda.entries[index]
        if operator.until == ANY or not entry.is_ready or not duration_of(terrain, operator):
            continue
        score, is_affordable = UNREACHED, can_spare(terrain, operator)
        if operator.refills != ANY:
            score = refill_score(terrain, operator, distance, committed == index) - distance
        if entry.times and is_affordable:
            reluctance = TUNING.durative_score * (distance > 0 and committed != index)
            score = min(score, reluctance + duration_of(terrain, operator) // 4)
        if score < min(stay.score, UNREACHED // 2):
            stay.score, stay.operator, stay.end = score, index, index
        elif stay.operator == ANY and (is_affordable or stay.end == TO_SIT_OUT):
            stay.operator = index  # the agent is there in any case


@kernel
def _can_heal(terrain: Terrain) -> bool:
    domain = terrain.domain
    can_heal = domain.heals and terrain.health < domain.maximum[domain.vital]
    for counter in range(domain.counter_count):
        can_heal &= terrain.state.counters[counter] >= domain.healing_least[counter]
    return can_heal


@kernel
def offer_stay(target: Target, stay: Stay, shelter: Shelter, terrain: Terrain) -> None:
    """Offer the stay, or the next step towards its shelter."""
    if stay.score == UNREACHED:
        return
    if shelter.steps != UNREACHED:
        operator = shelter.operator if shelter.steps else stay.operator
        is_begun = shelter.means == TO_SHELTER and stay.end == target.committed != TO_PASS_TIME
        score = stay.score + shelter.steps - TUNING.shelter_commitment * is_begun
        offer(target, score, shelter.pose, operator, shelter.means, stay.end)
    elif stay.operator != ANY and stay.end == stay.operator:
        # Without a shelter, a durative action is taken only for a need that has run out, or as a last resort.
        need = terrain.domain.operators[stay.operator].refills
        is_forced = need != ANY and not terrain.state.counters[need]
        score = (
            -TUNING.reward_bonus
            if is_forced and terrain.until_peak >= terrain.peak_left
            else 2 * TUNING.idle_score
        )
        offer(target, score, terrain.state.pose, stay.operator, NO_MOTIVE, stay.end)
