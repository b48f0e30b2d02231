"""The rollouts' base policies, and the value of the state in which a rollout ends."""

from fogplan_core.kernel import kernel
from fogplan_core.world.actions import AHEAD_X, AHEAD_Y, COMPASS, LEFT, RIGHT
from fogplan_core.world.grid import NOWHERE
from fogplan_core.world.tables import ANY
from fogplan_planner.hierarchy.domain import CHASES, FLIES, FREE, attack_damage, injury_price
from fogplan_planner.hierarchy.lookahead.field import WAIT, WALL, Field, local_pose
from fogplan_planner.hierarchy.lookahead.skirmish import (
    Actor,
    Skirmish,
    actor_towards,
    distance_to,
    is_possible,
    pose_after,
)
from fogplan_planner.hierarchy.routes import CLEAR
from fogplan_planner.hierarchy.terrain import Terrain, step_ahead
from fogplan_planner.hierarchy.tuning import TUNING

GO_ON, FIGHT, FLEE, WALL_OFF = range(4)
TACTICS = 4
_AMBUSH_RANGE = 3  # cells from which a fighter waits for a chaser, so as to strike first


@kernel
def choose(skirmish: Skirmish, terrain: Terrain, field: Field, tactic: int) -> int:
    """A tactic's next choice. Each goes on to the target when no enemy is left."""
    is_finished = skirmish.finished_at != ANY
    enemy = ANY if tactic == GO_ON and not is_finished else _nearest_enemy(skirmish, terrain)
    if enemy != ANY:
        actor = skirmish.actors[enemy]
        if tactic == FLEE:
            return _flee(skirmish, terrain, actor)
        if tactic == WALL_OFF and _is_ahead(skirmish, actor) and is_possible(skirmish, terrain, WALL):
            return WALL
        distance = distance_to(skirmish, actor)
        if distance == 1:
            return _attack(skirmish, terrain, actor)
        if tactic == WALL_OFF or (distance <= _AMBUSH_RANGE and _can_reach(skirmish, terrain, actor)):
            return WAIT
    return WAIT if is_finished else _go_on(skirmish, terrain, field)


@kernel
def _go_on(skirmish: Skirmish, terrain: Terrain, field: Field) -> int:
    """The field's choice, adapted to the entities and to the cells that have changed."""
    heading = skirmish.pose & 3
    choice, forward = (
        field.choices[local_pose(field, skirmish.i, skirmish.j, heading)],
        step_ahead(terrain.world, heading),
    )
    if choice in (CLEAR, forward):
        return CLEAR if is_possible(skirmish, terrain, CLEAR) else forward
    return choice


@kernel
def _nearest_enemy(skirmish: Skirmish, terrain: Terrain) -> int:
    """The nearest hostile entity other than a missile, or ANY. Of those equally near, one that is ahead."""
    nearest, least = ANY, 1 << 20
    for index in range(skirmish.actor_count):
        actor = skirmish.actors[index]
        kind = terrain.domain.kinds[actor.tile]
        if actor.health and kind.is_hostile and kind.movement != FLIES:
            rank = 2 * distance_to(skirmish, actor) - _is_ahead(skirmish, actor)
            if rank < least:
                nearest, least = index, rank
    return nearest


@kernel
def _is_ahead(skirmish: Skirmish, actor: Actor) -> bool:
    heading = skirmish.pose & 3
    return (actor.i - skirmish.i) * AHEAD_X[heading] + (actor.j - skirmish.j) * AHEAD_Y[heading] > 0


@kernel
def _attack(skirmish: Skirmish, terrain: Terrain, actor: Actor) -> int:
    """Strike an adjacent entity, or turn to it."""
    heading = 0 if actor.i > skirmish.i else 2 if actor.i < skirmish.i else 1 if actor.j > skirmish.j else 3
    if heading == skirmish.pose & 3:
        return CLEAR
    if terrain.world.numbers[COMPASS + heading] != ANY:
        return COMPASS + heading
    return LEFT if (heading + 1) & 3 == skirmish.pose & 3 else RIGHT


@kernel
def _flee(skirmish: Skirmish, terrain: Terrain, actor: Actor) -> int:
    """The move that leaves the agent furthest from an entity, and facing away. If cornered, it attacks."""
    best, furthest = WAIT, 2 * distance_to(skirmish, actor) + 1
    for index in range(terrain.world.move_count):
        move = terrain.world.moves[index]
        after = pose_after(skirmish, terrain, move)
        if after == NOWHERE or (after >> 2 == skirmish.pose >> 2 and move > RIGHT):
            continue
        heading = after & 3
        distance = abs(skirmish.i + AHEAD_X[heading] - actor.i) + abs(skirmish.j + AHEAD_Y[heading] - actor.j)
        rank = 2 * distance + (move > RIGHT)
        if rank > furthest and actor_towards(skirmish, terrain, heading) == ANY:
            best, furthest = move, rank
    return _attack(skirmish, terrain, actor) if best == WAIT and distance_to(skirmish, actor) == 1 else best


@kernel
def _can_reach(skirmish: Skirmish, terrain: Terrain, actor: Actor) -> bool:
    """Whether a chaser would get to the agent within one rollout's depth, if the agent stood still."""
    if terrain.domain.kinds[actor.tile].movement != CHASES or distance_to(skirmish, actor) > TUNING.depth:
        return False
    i, j, height = actor.i, actor.j, terrain.height
    while abs(i - skirmish.i) + abs(j - skirmish.j) > 1:
        di, dj = (skirmish.i > i) - (skirmish.i < i), (skirmish.j > j) - (skirmish.j < j)
        is_free_across = di != 0 and terrain.footing[terrain.ground[(i + di) * height + j]] == FREE
        is_free_down = dj != 0 and terrain.footing[terrain.ground[i * height + j + dj]] == FREE
        if is_free_across and (not is_free_down or abs(i - skirmish.i) > abs(j - skirmish.j)):
            i += di
        elif is_free_down:
            j += dj
        else:
            return False
    return True


@kernel
def health_cost(skirmish: Skirmish, terrain: Terrain) -> float:
    """The price of the health that has been lost, and a share of that of each attack that still threatens."""
    domain, health = terrain.domain, skirmish.health
    injury = float(injury_price(domain, health) - injury_price(domain, terrain.health))
    for index in range(skirmish.actor_count):
        actor = skirmish.actors[index]
        kind = domain.kinds[actor.tile]
        if not (actor.health and kind.is_hostile and health > 0) or kind.movement == FLIES:
            continue
        if distance_to(skirmish, actor) <= kind.range or _can_reach(skirmish, terrain, actor):
            hurt = health - attack_damage(domain, actor.tile)
            share = TUNING.pursuit_share / (2 if kind.range or actor.health <= terrain.strength else 1)
            injury += share * (injury_price(domain, hurt) - injury_price(domain, health))
            health = max(hurt, 1)
    return injury
