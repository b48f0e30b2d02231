"""From a belief to the state that the transition function reads."""

from fogplan_core.belief.records import Memory, pose_of
from fogplan_core.kernel import kernel
from fogplan_core.world.state import TALLY, SimState
from fogplan_core.world.transition import Transition, begin_transition


@kernel
def load_sim_state(memory: Memory, state: SimState) -> None:
    state.pose, state.hand, state.paid = pose_of(memory), memory.state.hand, memory.state.paid
    state.counters[TALLY] = memory.state.counter
    for index in range(memory.state.counter_values_count):
        state.counters[index + 1] = memory.counter_values[index]


@kernel
def begin_transition_from_belief(memory: Memory, transition: Transition) -> None:
    """Begin a transition on the belief's own map."""
    load_sim_state(memory, transition.before)
    begin_transition(memory.grid, transition, transition.before, transition.before.pose)


@kernel
def store_counters(memory: Memory, state: SimState) -> None:
    """The inverse of `load_sim_state`, for the counters and the rewards that have been paid."""
    memory.state.counter, memory.state.paid = state.counters[TALLY], state.paid
    for index in range(memory.state.counter_values_count):
        memory.counter_values[index] = state.counters[index + 1]
