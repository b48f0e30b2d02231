"""Finds the outcome of the last action that best explains the view, in a world with chance.

The belief keeps that one outcome: it is a maximum-likelihood estimate, and not a distribution.
"""

import math

from fogplan_core.belief.environment import load_environment
from fogplan_core.belief.records import pose_of
from fogplan_core.belief.sim_state import begin_transition_from_belief
from fogplan_core.belief.view_fit import ViewFit, measure_fit
from fogplan_core.inputs import GOES_ON, LOST, NOT_SHOWN, REWARDED, WON
from fogplan_core.kernel import kernel
from fogplan_core.limits import MAX_STEP
from fogplan_core.record import Double, Ints, Record
from fogplan_core.tuning import TUNING
from fogplan_core.world.actions import COMPASS, DONE, NO_ACTION, OWN
from fogplan_core.world.apply import apply
from fogplan_core.world.chance import NOMINAL, next_path
from fogplan_core.world.environment import EPISODE_OVER, Environment, finish_step
from fogplan_core.world.grid import NOWHERE, TILE, index_of, place_of, traits_of
from fogplan_core.world.tables import ANY, DEADLY, REVEALS, WALKABLE
from fogplan_core.world.tiles import UNSEEN
from fogplan_core.world.transition import INTO_FOG, Transition, begin_transition, undo
from fogplan_planner.slot import Slot
from fogplan_planner.tracking.merge import CHANGED

# The likelihood of an outcome that fits the view, for each other report of the caller that it contradicts.
_CONTRADICTED = 1e-3
_REWARD_ROUNDING = 1e-4


class Evidence(Record):
    """What the caller has reported beside the view, and the best explanation so far."""

    reward: float  # NaN if it was not given
    counter_count: int
    counters: Ints  # the named ones; NOT_SHOWN for one that is hidden
    fit: ViewFit
    likelihood: Double  # of the best outcome; 0 until one fits
    is_nominal: bool  # it is the outcome that the plan assumed
    heading: int  # the agent's as that outcome's action began, which a compass move changes


@kernel
def explain_step(slot: Slot, transition: Transition, environment: Environment, evidence: Evidence) -> bool:
    """Fill in the slot's move and path of draws. Returns False if no outcome fits.

    A slip can go unseen in featureless ground, so poses near the predicted ones are tried as well.
    """
    world, seen = slot.setting.world, slot.seen
    if seen.outcome == WON and slot.setting.experiment:
        return False  # the monitor learns the goal from it
    evidence.likelihood = 0
    for pose_error in range(1 + TUNING.largest_pose_error * world.dynamics.is_stochastic):
        for offset in range(world.action_count):
            # The action that was sent comes first, so that few others need a comparison with the view.
            number = (offset + (world.idle if seen.number == NO_ACTION else seen.number)) % world.action_count
            _try_action(slot, transition, environment, evidence, number, pose_error)
        if evidence.likelihood:
            slot.now.state.heading, slot.move.blind_run.length = evidence.heading, 0
            slot.step_state.merge_flags |= 0 if evidence.is_nominal else CHANGED
            return True
    return False


@kernel
def _try_action(
    slot: Slot,
    transition: Transition,
    environment: Environment,
    evidence: Evidence,
    number: int,
    pose_error: int,
) -> None:
    """Compare each outcome of one action with the evidence, and keep the best so far."""
    world, grid, sent, path = slot.setting.world, slot.now.grid, slot.seen.number, NOMINAL
    action, dynamics = world.primitives[number], world.dynamics
    prior = (
        1 if sent == NO_ACTION else dynamics.noise[number] + (1 - dynamics.action_noise) * (number == sent)
    )
    while prior > evidence.likelihood:
        load_environment(world, slot.now, environment)
        begin_transition_from_belief(slot.now, transition)
        if not COMPASS <= action < OWN:
            # The belief has assumed that a compass move, if one was sent, has turned the agent.
            pose = pose_of(slot.now) & ~3 | slot.before.state.heading
            begin_transition(grid, transition, transition.before, pose)
        transition.draws.path = path
        apply(world, grid, transition, action)
        finish_step(world, grid, transition, environment, False)
        likelihood = prior * transition.draws.probability * _agreement(slot, transition, evidence)
        if likelihood > evidence.likelihood:
            likelihood *= _fit_view(slot, transition, evidence.fit, pose_error)
        if likelihood > evidence.likelihood:
            evidence.likelihood, evidence.heading = likelihood, transition.before.pose & 3
            slot.move.x, slot.move.y, slot.move.heading = evidence.fit.x, evidence.fit.y, evidence.fit.heading
            evidence.is_nominal = path == NOMINAL and number == sent and pose_error == 0
            slot.move.action = DONE if action >= OWN else transition.action
            slot.step_state.path, slot.step_state.own_action = path, action if action >= OWN else 0
        undo(grid, transition)
        path = next_path(transition.draws)
        if path == NOMINAL:
            break


@kernel
def _agreement(slot: Slot, transition: Transition, evidence: Evidence) -> float:
    """The likelihood of all the evidence but the view's tiles, given an outcome."""
    world, seen, after = slot.setting.world, slot.seen, transition.after
    if transition.flags & INTO_FOG and not transition.draws.count:
        return 0.0  # the monitor finds where a deliberate move into unseen cells has ended
    if seen.hand not in (ANY, after.hand & TILE):
        return 0.0
    if world.dynamics.heading_matters and seen.direction not in (ANY, after.pose & 3):
        return 0.0
    is_over = transition.flags & EPISODE_OVER != 0
    if seen.outcome == LOST and not is_over and not _may_be_beside_killer(slot, after.pose >> 2):
        return 0.0
    contradictions = 1 if is_over and seen.outcome in (GOES_ON, REWARDED) else 0
    contradictions += not math.isnan(evidence.reward) and abs(
        evidence.reward - transition.reward
    ) > _REWARD_ROUNDING * (1 + abs(transition.reward))
    for index in range(evidence.counter_count):
        contradictions += evidence.counters[index] not in (NOT_SHOWN, after.counters[index + 1])
    return math.pow(_CONTRADICTED, contradictions)


@kernel
def _may_be_beside_killer(slot: Slot, at: int) -> bool:
    (x, y), found = place_of(slot.now.grid, at), False
    for index in range(slot.now.state.entities_count):
        row = slot.now.entities[index]
        found |= slot.setting.world.traits[row.tile] & DEADLY != 0 and abs(row.x - x) + abs(row.y - y) <= 1
    return found


@kernel
def _fit_view(slot: Slot, transition: Transition, fit: ViewFit, pose_error: int) -> float:
    """The likelihood of the view at a pose `pose_error` cells from the outcome's, which is left in `fit`.

    A wrong colour does not rule an outcome out, since a rule need not give the colour of what it makes.
    """
    world, grid = slot.setting.world, slot.now.grid
    x, y = place_of(grid, transition.after.pose >> 2)
    fit.heading = transition.after.pose & 3 if slot.seen.direction == ANY else slot.seen.direction
    fit.last_step, fit.seen_before = slot.now.state.step, MAX_STEP + 1
    fit.skip_front = transition.flags & REVEALS != 0
    for dx in range(-pose_error, pose_error + 1):
        rest = pose_error - abs(dx)
        for dy in range(-rest, rest + 1, max(2 * rest, 1)):
            fit.x, fit.y = x + dx, y + dy
            at = index_of(grid, fit.x, fit.y)
            cell = UNSEEN if at == NOWHERE else grid.cells[at]
            if pose_error and cell & TILE != UNSEEN and not traits_of(world, cell) & WALKABLE:
                continue
            measure_fit(fit, world, grid, slot.seen, slot.tiles)
            mismatches = fit.structure_mismatches + fit.object_mismatches + fit.unexpected_movers
            if mismatches == fit.recoloured and (not pose_error or fit.overlap >= TUNING.overlap_for_guess):
                return _CONTRADICTED if mismatches else 1.0
    return 0.0
