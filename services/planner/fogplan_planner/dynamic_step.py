"""The phases of a step that only a dynamic world has. They are compiled apart, when one is first met."""

from fogplan_core.engine.phases import CHECKED
from fogplan_core.inputs import Input
from fogplan_core.kernel import entry
from fogplan_core.kernel_ops import words_in
from fogplan_core.record import Array, Bytes, Pool
from fogplan_planner.mdp.cache import Solution, SolutionCache
from fogplan_planner.mdp.records import MDP_WORKSPACES, Graph, MdpWorkspace
from fogplan_planner.mdp.solving import plan_mdp
from fogplan_planner.phases import DECIDE, EXPLAIN, SOLVE, TRACK
from fogplan_planner.policy.watchdog import after_step, reset_watchdog
from fogplan_planner.slot import PlannerBatch, Slot, Slots
from fogplan_planner.tracking.dynamic_update import DynamicTracker, track_dynamics
from fogplan_planner.tracking.outcomes import explain_step
from fogplan_planner.tracking.update import hand_to_monitor
from fogplan_planner.workspace import Workspace

_TRACKERS, _SOLUTIONS, _NO_GRAPH = Pool(DynamicTracker), SolutionCache(), Graph()


def run_dynamic_phases(
    w: Workspace, batch: PlannerBatch, inputs: bytes | memoryview, images: bytes, stop: Bytes, waiting: int
) -> None:
    """Take each slot through EXPLAIN, TRACK or SOLVE. `waiting` has a bit for each phase that has a slot."""
    if waiting & (1 << EXPLAIN | 1 << TRACK):
        tracker = _TRACKERS.take()
        _update_beliefs(w, tracker, batch.addresses, batch.phases, inputs, images, stop)
        _TRACKERS.give_back(tracker)
    if waiting & 1 << SOLVE:
        mdp = MDP_WORKSPACES.take()
        for index in batch.waiting(SOLVE):
            slot, context = batch.slots[index], batch.compiled_contexts[index]
            key = context.goal, context.options.node_budget, slot.now.state.map_key
            cached = _SOLUTIONS.get(key)
            batch.enter(index, _solve(w, mdp, slot, cached.graph if cached else _NO_GRAPH, stop))
            if mdp.is_worth_caching:
                _SOLUTIONS.put(key, Solution(mdp.graph))
        MDP_WORKSPACES.give_back(mdp)


@entry
def _update_beliefs(
    w: Workspace,
    tracker: DynamicTracker,
    slots: Slots,
    phases: Bytes,
    inputs: Array[Input],
    images: Bytes,
    stop: Bytes,
) -> None:
    w.problem.stop, evidence = stop, tracker.evidence
    for index in range(len(slots)):
        slot, given = slots[index], inputs[index]
        if phases[index] not in (EXPLAIN, TRACK) or not slot.setting.world.is_dynamic:
            continue
        evidence.reward, evidence.counter_count = (
            given.reward,
            min(given.counters, slot.setting.world.dynamics.counter_count - 1),
        )
        evidence.counters = words_in(images, given.offset + given.width * given.height * given.channels)
        if phases[index] == TRACK:
            phases[index] = track_dynamics(w, tracker, slot)
            if phases[index] == DECIDE and slot.step_state.was_checked:
                after_step(slot, slot.now.state.plan_header.length > 0)
                if w.transition.reward > max(slot.setting.world.dynamics.step_reward, 0):
                    reset_watchdog(slot.now.state.watchdog)
        elif explain_step(slot, w.transition, tracker.environment, evidence):
            phases[index], slot.step_state.was_checked = CHECKED, True
        else:
            phases[index] = hand_to_monitor(slot, w.transition)


@entry
def _solve(w: Workspace, mdp: MdpWorkspace, slot: Slot, cached: Graph, stop: Bytes) -> int:
    mdp.problem, mdp.mask, w.problem.stop = w.problem, w.explorer.mask, stop
    return plan_mdp(w, mdp, slot, cached)
