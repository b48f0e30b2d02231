"""From a belief to the state that the transition function reads."""

from fogplan_core.belief.records import Memory, state_of
from fogplan_core.kernel import kernel
from fogplan_core.world.state import SimState
from fogplan_core.world.transition import Effect, init_effect


@kernel
def load_sim_state(memory: Memory, state: SimState) -> None:
    state.pose, state.hand, state.counter = state_of(memory), memory.state.hand, memory.state.counter


@kernel
def init_effect_from_belief(memory: Memory, effect: Effect) -> None:
    """Begin a transition on the belief's own map."""
    load_sim_state(memory, effect.before)
    init_effect(memory.grid, effect, effect.before, effect.before.pose)
