"""Limits how many entities a pruned graph follows, and for how long.

Each entity that moves by chance multiplies the states at every step. So only the nearest are followed, and
they vanish once they cannot meet the agent within the lookahead. Of those that are not followed, the deadly
ones are left to the forecast, and the targets, which the goal names or which pay, are taken to stand still.
"""

from fogplan_core.kernel import kernel
from fogplan_core.tuning import TUNING
from fogplan_core.world.entities import FROZEN, Entity, is_predictable, is_steady_patrol
from fogplan_core.world.environment import remove_entity
from fogplan_core.world.grid import manhattan
from fogplan_planner.mdp.records import MdpWorkspace
from fogplan_planner.slot import Slot
from fogplan_planner.tracking.entities import is_only_a_hazard, is_wanted, lookahead_of

_CLOSING_SPEED = 2  # cells a step, if the agent and an entity move towards each other


@kernel
def choose_entities(mdp: MdpWorkspace, slot: Slot) -> None:
    """Reduce the root's entities to those that are followed, or taken to stand still."""
    world, environment = mdp.problem.world, mdp.environment
    mdp.forgets_patrols = mdp.follows_hazards = False
    _freeze_all_but_nearest_target(mdp, slot)
    for index in range(environment.entity_count - 1, -1, -1):
        tile = environment.entities[index].tile
        if is_only_a_hazard(slot, tile) and is_steady_patrol(world, tile):
            remove_entity(environment, index)
    forget_entities(mdp, slot, mdp.problem.start.pose >> 2, 0, False)
    followed = 0
    for distance in range(_CLOSING_SPEED * TUNING.entity_lookahead + 1):
        for index in range(environment.entity_count - 1, -1, -1):
            entity = environment.entities[index]
            if is_predictable(world, entity) or _distance(mdp, entity) != distance:
                continue
            followed += 1
            if followed > TUNING.followed_entities and distance > _CLOSING_SPEED:
                remove_entity(environment, index)
            else:
                mdp.follows_hazards |= is_only_a_hazard(slot, entity.tile)
                # Its heading is unknown. Followed to the end, each possible one would repeat the graph.
                mdp.forgets_patrols |= is_steady_patrol(world, entity.tile)


@kernel
def _freeze_all_but_nearest_target(mdp: MdpWorkspace, slot: Slot) -> None:
    """Of the unpredictable targets, leave at most one free to move."""
    environment, nearest, least = mdp.environment, -1, TUNING.pursuit_lookahead // 2 + 1
    for index in range(environment.entity_count):
        entity = environment.entities[index]
        if _is_moving_target(mdp, slot, entity) and _distance(mdp, entity) < least:
            nearest, least = index, _distance(mdp, entity)
    for index in range(environment.entity_count):
        if index != nearest and _is_moving_target(mdp, slot, environment.entities[index]):
            environment.entities[index].headings = FROZEN


@kernel
def _is_moving_target(mdp: MdpWorkspace, slot: Slot, entity: Entity) -> bool:
    return is_wanted(slot, entity.tile) and not is_predictable(mdp.problem.world, entity)


@kernel
def _distance(mdp: MdpWorkspace, entity: Entity) -> int:
    return manhattan(mdp.problem.grid.height, entity.at, mdp.problem.start.pose >> 2)


@kernel
def forget_entities(mdp: MdpWorkspace, slot: Slot, agent: int, depth: int, is_their_turn: bool) -> None:
    """Remove the unpredictable entities that cannot meet the agent in what is left of the lookahead.

    With `is_their_turn`, the agent has made its move of step `depth`, and they have not.
    """
    environment = mdp.environment
    for index in range(environment.entity_count - 1, -1, -1):
        entity = environment.entities[index]
        is_target = is_wanted(slot, entity.tile)
        steps = lookahead_of(slot, entity.tile) - depth
        reach = _CLOSING_SPEED * steps + is_their_turn
        is_out_of_reach = reach <= 0 or manhattan(mdp.problem.grid.height, entity.at, agent) > reach
        is_kept = is_predictable(mdp.problem.world, entity) and (is_target or not mdp.forgets_patrols)
        if is_out_of_reach and not is_kept:
            remove_entity(environment, index)
