"""Compares candidates, each two choices and then a tactic, by their mean cost over sampled rollouts."""

from typing import Annotated

from fogplan_core.kernel import kernel
from fogplan_core.kernel_ops import assign
from fogplan_core.record import Array, Double, Doubles, Record
from fogplan_core.world.grid import NOWHERE, index_of
from fogplan_core.world.state import hash_pair
from fogplan_core.world.tables import ANY
from fogplan_planner.hierarchy.domain import FLIES
from fogplan_planner.hierarchy.lookahead.field import FINISH, WAIT, Field, fill_field, local_pose
from fogplan_planner.hierarchy.lookahead.skirmish import MAX_ACTORS, Skirmish, is_possible, play, undo_edits
from fogplan_planner.hierarchy.lookahead.tactics import GO_ON, TACTICS, choose, health_cost
from fogplan_planner.hierarchy.routes import CLEAR, Routes
from fogplan_planner.hierarchy.target import Target, is_urgent
from fogplan_planner.hierarchy.terrain import Terrain
from fogplan_planner.hierarchy.tuning import TUNING
from fogplan_planner.slot import Slot

CHOICES = FINISH + 1
_MAX_SETBACK = 2 * TUNING.depth  # steps charged at most for ending further from the target than the start


class Candidate(Record):
    """A policy to evaluate: up to two fixed choices, and then a tactic (a base policy)."""

    first: int  # a choice; ANY leaves it to the tactic
    second: int
    tactic: int
    cost: Double  # the mean so far, in steps


class Lookahead(Record):
    """The working state of the lookahead. Each thread has its own."""

    field: Field
    start: Skirmish
    skirmish: Skirmish
    seed: int
    step_price: Double
    damage: int  # the sum over the rollouts of the last candidate
    candidate_count: int
    candidates: Annotated[Array[Candidate], CHOICES * CHOICES * TACTICS]
    costs: Annotated[Doubles, CHOICES]  # by first choice, for `price_choices`


@kernel
def load_skirmish(lookahead: Lookahead, terrain: Terrain, slot: Slot, target: Target) -> bool:
    """Set up the rollouts' start, with the nearest entities. Returns whether any is hostile."""
    start, memory, domain = lookahead.start, slot.now, terrain.domain
    start.pose, start.health, start.finished_at = terrain.state.pose, terrain.health, ANY
    start.i, start.j = (start.pose >> 2) // terrain.height, (start.pose >> 2) % terrain.height
    start.steps = start.edit_count = start.actor_count = start.walls_built = 0
    start.walls_left = terrain.walls_left
    start.finish_becomes = ANY if target.operator == ANY else domain.operators[target.operator].becomes
    start.finish_ends = target.operator != ANY and domain.operators[target.operator].ends
    is_threatened = False
    for distance in range(1, TUNING.depth + 1):
        for index in range(memory.state.creatures_count):
            row = memory.creatures[index]
            at, kind = index_of(memory.grid, row.x, row.y), domain.kinds[row.tile]
            is_next = abs(row.x - memory.state.x) + abs(row.y - memory.state.y) == distance
            # Two places stay free for the missiles that rollouts add.
            if is_next and at != NOWHERE and start.actor_count < MAX_ACTORS - 2:
                actor = start.actors[start.actor_count]
                actor.i, actor.j, actor.tile = at // terrain.height, at % terrain.height, row.tile
                actor.health = 1 if kind.movement == FLIES else max(row.health, 1)
                actor.reload, actor.heading = row.reload, row.heading
                start.actor_count += kind.is_hostile or distance <= 2
                is_threatened |= kind.is_hostile
    lookahead.seed = memory.state.step
    lookahead.step_price = (1 + memory.state.delay / TUNING.patience) * (
        TUNING.urgent_step_price if is_urgent(target) else 1
    )
    return is_threatened


@kernel
def best_candidate(
    lookahead: Lookahead, terrain: Terrain, routes: Routes, target: Target, planned: int
) -> int:
    """The index of the best candidate. The first is to go on with the `planned` choice."""
    fill_field(lookahead.field, terrain, routes, target.pose)
    lookahead.candidate_count = 0
    _add(lookahead, planned, ANY, GO_ON)
    candidates = lookahead.candidates
    _evaluate(lookahead, terrain, candidates[0], TUNING.first_samples, TUNING.final_samples)
    if not lookahead.damage:
        return 0
    _list_candidates(lookahead, terrain, planned)
    for index in range(1, lookahead.candidate_count):
        _evaluate(lookahead, terrain, candidates[index], 0, TUNING.first_samples)
    # The finalists are judged on fresh samples, since their first ones were selected for being lucky.
    best = 0
    for place in range(1, min(TUNING.finalists + 1, lookahead.candidate_count)):
        _bring_forward(lookahead, place)
        _evaluate(lookahead, terrain, candidates[place], TUNING.first_samples, TUNING.final_samples)
        best = place if candidates[place].cost < candidates[best].cost else best
    return best


@kernel
def price_choices(lookahead: Lookahead, terrain: Terrain) -> None:
    """Fill in the cost of each first choice, with the best tactic after it. The field must be filled."""
    candidate = lookahead.candidates[1]
    for first in range(CHOICES):
        played = first if first >= CLEAR or _is_offered(lookahead.start, terrain, first) else WAIT
        for tactic in range(TACTICS):
            candidate.first, candidate.second, candidate.tactic = played, ANY, tactic
            _evaluate(lookahead, terrain, candidate, 0, TUNING.first_samples)
            lookahead.costs[first] = min(lookahead.costs[first], candidate.cost) if tactic else candidate.cost


@kernel
def _add(lookahead: Lookahead, first: int, second: int, tactic: int) -> None:
    candidate = lookahead.candidates[lookahead.candidate_count]
    candidate.first, candidate.second, candidate.tactic = first, second, tactic
    lookahead.candidate_count += 1


@kernel
def _is_offered(skirmish: Skirmish, terrain: Terrain, choice: int) -> bool:
    if choice >= CLEAR:
        return is_possible(skirmish, terrain, choice)
    is_move = False
    for index in range(terrain.world.move_count):
        is_move |= terrain.world.moves[index] == choice
    return is_move and is_possible(skirmish, terrain, choice)


@kernel
def _list_candidates(lookahead: Lookahead, terrain: Terrain, planned: int) -> None:
    skirmish = lookahead.skirmish
    for first in range(CHOICES):
        if first != planned and not _is_offered(lookahead.start, terrain, first):
            continue
        assign(skirmish, lookahead.start)
        play(skirmish, terrain, first, lookahead.seed)
        for tactic in range(TACTICS):
            _add(lookahead, first, ANY, tactic)
            own = choose(skirmish, terrain, lookahead.field, tactic)
            for second in range(WAIT + 1):
                if second != own and _is_offered(skirmish, terrain, second):
                    _add(lookahead, first, second, tactic)
        undo_edits(skirmish, terrain)


@kernel
def _bring_forward(lookahead: Lookahead, place: int) -> None:
    """Swap the cheapest candidate from `place` on into that place."""
    candidates, best = lookahead.candidates, place
    for index in range(place + 1, lookahead.candidate_count):
        best = index if candidates[index].cost < candidates[best].cost else best
    spare = candidates[lookahead.candidate_count]
    assign(spare, candidates[place])
    assign(candidates[place], candidates[best])
    assign(candidates[best], spare)


@kernel
def _evaluate(lookahead: Lookahead, terrain: Terrain, candidate: Candidate, first: int, count: int) -> None:
    total, lookahead.damage = 0.0, 0
    for sample in range(first, first + count):
        total += _roll_out(lookahead, terrain, candidate, hash_pair(lookahead.seed, sample))
    candidate.cost = total / count


@kernel
def _roll_out(lookahead: Lookahead, terrain: Terrain, candidate: Candidate, seed: int) -> float:
    """The cost of one rollout: lost health, the steps to the target, and the walls built."""
    skirmish, field, start = lookahead.skirmish, lookahead.field, lookahead.start
    assign(skirmish, start)
    while skirmish.steps < TUNING.depth and skirmish.health > 0:
        choice = candidate.first if skirmish.steps == 0 else candidate.second if skirmish.steps == 1 else ANY
        play(
            skirmish,
            terrain,
            choose(skirmish, terrain, field, candidate.tactic) if choice == ANY else choice,
            seed,
        )
    injury = health_cost(skirmish, terrain)
    undo_edits(skirmish, terrain)
    lookahead.damage += start.health - skirmish.health
    steps = skirmish.finished_at
    if steps == ANY:
        at_start = field.steps[local_pose(field, start.i, start.j, start.pose & 3)]
        left = field.steps[local_pose(field, skirmish.i, skirmish.j, skirmish.pose & 3)]
        steps = TUNING.depth + min(left, at_start + _MAX_SETBACK)
    return injury + lookahead.step_price * steps + TUNING.unit_price * skirmish.walls_built
