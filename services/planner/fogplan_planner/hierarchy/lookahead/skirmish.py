"""The rollouts' forward model: the agent's moves, attacks and walls, and the nearby entities' responses."""

from typing import Annotated

from fogplan_core.kernel import kernel
from fogplan_core.record import Array, Bytes, Ints, Record
from fogplan_core.world.actions import AHEAD_X, AHEAD_Y
from fogplan_core.world.grid import NOWHERE, front_of
from fogplan_core.world.state import hash_pair
from fogplan_core.world.tables import ANY
from fogplan_planner.hierarchy.creatures import heading_towards
from fogplan_planner.hierarchy.domain import CHASES, FLIES, FREE, WANDERS
from fogplan_planner.hierarchy.lookahead.field import FINISH, WAIT, WALL
from fogplan_planner.hierarchy.routes import CLEAR
from fogplan_planner.hierarchy.terrain import PROTECTED, Terrain, moved
from fogplan_planner.hierarchy.tuning import TUNING

MAX_ACTORS = 12
_DRAW = 1 << 16


class Actor(Record):
    """An entity in a rollout. It is gone once its health is 0."""

    i: int  # its column and row on the terrain
    j: int
    tile: int
    health: int
    reload: int
    heading: int


class Skirmish(Record):
    """The state of a rollout. Its changes to cells are made on the terrain's `ground`, and then undone."""

    pose: int
    i: int  # the pose's column and row
    j: int
    health: int
    walls_left: int
    walls_built: int
    steps: int
    finished_at: int  # the step at which the target's operator was applied, or ANY
    finish_becomes: int  # what that makes of the tile ahead, or ANY
    finish_ends: bool  # it ends the episode
    edit_count: int
    edited: Annotated[Ints, TUNING.depth]
    originals: Annotated[Bytes, TUNING.depth]
    actor_count: int
    actors: Annotated[Array[Actor], MAX_ACTORS]


@kernel
def actor_on(skirmish: Skirmish, terrain: Terrain, i: int, j: int) -> int:
    """The entity on a cell, not counting missiles, or ANY."""
    for index in range(skirmish.actor_count):
        actor = skirmish.actors[index]
        if (
            actor.i == i
            and actor.j == j
            and actor.health
            and terrain.domain.kinds[actor.tile].movement != FLIES
        ):
            return index
    return ANY


@kernel
def actor_towards(skirmish: Skirmish, terrain: Terrain, heading: int) -> int:
    return actor_on(skirmish, terrain, skirmish.i + AHEAD_X[heading], skirmish.j + AHEAD_Y[heading])


@kernel
def is_possible(skirmish: Skirmish, terrain: Terrain, choice: int) -> bool:
    """Whether a choice is safe and has an effect. Waiting always is."""
    if choice < CLEAR:
        return pose_after(skirmish, terrain, choice) not in (NOWHERE, skirmish.pose)
    front, faced = (
        front_of(skirmish.pose, terrain.height),
        actor_towards(skirmish, terrain, skirmish.pose & 3),
    )
    tile = terrain.ground[front] if faced == ANY else skirmish.actors[faced].tile
    if choice == CLEAR:
        return terrain.clearer[tile] != ANY and terrain.danger_costs[front] != PROTECTED
    return choice == WAIT or (
        choice == WALL and skirmish.walls_left > 0 and terrain.domain.kinds[tile].wall != ANY
    )


@kernel
def pose_after(skirmish: Skirmish, terrain: Terrain, move: int) -> int:
    after = moved(terrain, terrain.ground, skirmish.pose, move)
    if (
        after != NOWHERE
        and after >> 2 != skirmish.pose >> 2
        and actor_towards(skirmish, terrain, after & 3) != ANY
    ):
        return skirmish.pose & ~3 | after & 3
    return after


@kernel
def play(skirmish: Skirmish, terrain: Terrain, choice: int, seed: int) -> None:
    """Simulate one step: the agent's choice, and then each entity.

    The draws depend only on the seed, the step and the entity, so candidates have common random numbers.
    """
    _act(skirmish, terrain, choice)
    skirmish.steps += 1
    for index in range(skirmish.actor_count):
        actor = skirmish.actors[index]
        if not actor.health:
            continue
        if terrain.domain.kinds[actor.tile].movement == FLIES:
            _fly(skirmish, terrain, actor)
        else:
            _step_entity(skirmish, terrain, actor, hash_pair(seed, skirmish.steps * MAX_ACTORS + index))


@kernel
def _act(skirmish: Skirmish, terrain: Terrain, choice: int) -> None:
    domain, front = terrain.domain, front_of(skirmish.pose, terrain.height)
    if choice == FINISH:
        skirmish.finished_at = skirmish.steps
        if skirmish.finish_ends:
            skirmish.actor_count = 0
        if skirmish.finish_becomes == ANY:
            return
        if actor_towards(skirmish, terrain, skirmish.pose & 3) == ANY:
            _edit(skirmish, terrain, front, skirmish.finish_becomes)
            return
        choice = CLEAR
    if choice == WAIT or not is_possible(skirmish, terrain, choice):
        return
    if choice < CLEAR:
        after = pose_after(skirmish, terrain, choice)
        if after >> 2 != skirmish.pose >> 2:
            skirmish.i, skirmish.j = skirmish.i + AHEAD_X[after & 3], skirmish.j + AHEAD_Y[after & 3]
        skirmish.pose = after
    elif choice == WALL:
        skirmish.walls_left, skirmish.walls_built = skirmish.walls_left - 1, skirmish.walls_built + 1
        _edit(skirmish, terrain, front, domain.operators[domain.kinds[terrain.ground[front]].wall].becomes)
    elif actor_towards(skirmish, terrain, skirmish.pose & 3) != ANY:
        faced = actor_towards(skirmish, terrain, skirmish.pose & 3)
        skirmish.actors[faced].health = max(skirmish.actors[faced].health - terrain.strength, 0)
    else:
        _edit(skirmish, terrain, front, domain.operators[terrain.clearer[terrain.ground[front]]].becomes)


@kernel
def _edit(skirmish: Skirmish, terrain: Terrain, at: int, tile: int) -> None:
    skirmish.edited[skirmish.edit_count], skirmish.originals[skirmish.edit_count] = at, terrain.ground[at]
    terrain.ground[at], skirmish.edit_count = tile, skirmish.edit_count + 1


@kernel
def undo_edits(skirmish: Skirmish, terrain: Terrain) -> None:
    for index in range(skirmish.edit_count - 1, -1, -1):
        terrain.ground[skirmish.edited[index]] = skirmish.originals[index]


@kernel
def _fly(skirmish: Skirmish, terrain: Terrain, missile: Actor) -> None:
    missile.i, missile.j = missile.i + AHEAD_X[missile.heading], missile.j + AHEAD_Y[missile.heading]
    tile = terrain.ground[missile.i * terrain.height + missile.j]
    if missile.i == skirmish.i and missile.j == skirmish.j:
        skirmish.health -= terrain.domain.kinds[missile.tile].damage
        missile.health = 0
    elif not tile or terrain.domain.kinds[tile].is_cover:
        missile.health = 0


@kernel
def distance_to(skirmish: Skirmish, actor: Actor) -> int:
    return abs(actor.i - skirmish.i) + abs(actor.j - skirmish.j)


@kernel
def _step_entity(skirmish: Skirmish, terrain: Terrain, actor: Actor, bits: int) -> None:
    """An entity attacks if it can, and otherwise moves."""
    kind, distance = terrain.domain.kinds[actor.tile], distance_to(skirmish, actor)
    if not actor.reload and distance <= kind.range and bits & _DRAW - 1 < TUNING.shot_chance * _DRAW:
        _shoot(skirmish, terrain, actor)
        return
    if not (kind.damage and distance == 1):
        if bits >> 16 & _DRAW - 1 < kind.speed * _DRAW:
            _move(skirmish, terrain, actor, bits >> 32 & 3)
        distance = distance_to(skirmish, actor) if kind.lunges else distance
    if kind.damage and distance == 1 and not actor.reload:
        skirmish.health, actor.reload = skirmish.health - kind.damage, kind.reload
    else:
        actor.reload = max(actor.reload - 1, 0)


@kernel
def _shoot(skirmish: Skirmish, terrain: Terrain, shooter: Actor) -> None:
    shooter.reload = terrain.domain.kinds[shooter.tile].reload
    if skirmish.actor_count < MAX_ACTORS:
        missile = skirmish.actors[skirmish.actor_count]
        missile.i, missile.j, missile.health = shooter.i, shooter.j, 1
        missile.tile = terrain.domain.kinds[shooter.tile].shoots
        missile.heading = heading_towards(skirmish.i - shooter.i, skirmish.j - shooter.j)
        skirmish.actor_count += 1
        _fly(skirmish, terrain, missile)


@kernel
def _move(skirmish: Skirmish, terrain: Terrain, actor: Actor, first: int) -> None:
    """A wanderer tries the heading `first`. Any other takes the first free step of its kind from there on."""
    movement, distance = terrain.domain.kinds[actor.tile].movement, distance_to(skirmish, actor)
    for turn in range(1 if movement == WANDERS else 4):
        heading = (first + turn) & 3
        i, j = actor.i + AHEAD_X[heading], actor.j + AHEAD_Y[heading]
        after = abs(i - skirmish.i) + abs(j - skirmish.j)
        is_wanted = after > 0 and (movement == WANDERS or (after < distance) == (movement == CHASES))
        is_free = is_wanted and terrain.footing[terrain.ground[i * terrain.height + j]] == FREE
        if is_free and actor_on(skirmish, terrain, i, j) == ANY:
            actor.i, actor.j = i, j
            return
