"""From a belief to the state that the transition function reads."""

from fogplan_core.belief.records import Memory, pose_of
from fogplan_core.kernel import kernel
from fogplan_core.world.state import SimState
from fogplan_core.world.transition import Transition, begin_transition


@kernel
def load_sim_state(memory: Memory, state: SimState) -> None:
    state.pose, state.hand, state.counter = pose_of(memory), memory.state.hand, memory.state.counter


@kernel
def begin_transition_from_belief(memory: Memory, transition: Transition) -> None:
    """Begin a transition on the belief's own map."""
    load_sim_state(memory, transition.before)
    begin_transition(memory.grid, transition, transition.before, transition.before.pose)
