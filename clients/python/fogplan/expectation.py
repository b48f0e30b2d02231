"""What a belief's rules predict for one action."""

from fogplan_core.belief import Belief
from fogplan_core.belief.map_simulator import Outcome
from fogplan_core.belief.value import compiled_world_of
from fogplan_core.world.actions import NO_ACTION
from fogplan_core.world.rows import Rule
from fogplan_core.world.tables import ANY


def primitive_of(belief: Belief, action: int | None) -> int | None:
    """The primitive that an environment's action number stands for; for None, the one that was advised."""
    primitive = belief.advised if action is None else compiled_world_of(belief).tables.primitives[action]
    return None if primitive == NO_ACTION else primitive


def predict(belief: Belief, primitive: int) -> Outcome:
    """The state that the rules predict after a primitive action."""
    # Imported here, so that a remote agent loads the transition function only if it must.
    from fogplan_core.belief.simulator import BeliefSimulator

    return BeliefSimulator(belief).predict(primitive)


def rules_applied(belief: Belief, primitive: int) -> list[tuple[Rule, int]]:
    """The rules that a primitive action is predicted to fire, each with the tile that triggers it."""
    compiled_world = compiled_world_of(belief)
    rows = (compiled_world.ground[index] for index in predict(belief, primitive).rules)
    return [(compiled_world.rules[row.source], row.tile) for row in rows if row.source != ANY]
