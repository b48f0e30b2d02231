"""Notes what a belief's map holds, and estimates how many states its problem has."""

from fogplan_core.belief.environment import load_environment
from fogplan_core.engine.slot import mover_traits
from fogplan_core.goal.task import FLAGGED, UNDERFOOT, tags_of
from fogplan_core.kernel import kernel
from fogplan_core.kernel_ops import count_ones
from fogplan_core.tuning import TUNING
from fogplan_core.world.actions import DROP
from fogplan_core.world.grid import SEEN, TILE, traits_of
from fogplan_core.world.tables import (
    ANY,
    CONTAINER,
    DEADLY,
    ENDS,
    FORBIDDEN,
    LOSES,
    PATROL,
    PORTABLE,
    USEFUL,
    WALKABLE,
)
from fogplan_core.world.tiles import NOTHING
from fogplan_planner.explore.fog import may_hide_more
from fogplan_planner.mdp.records import (
    MdpWorkspace,
)
from fogplan_planner.search.problem import load_problem
from fogplan_planner.slot import Slot

# The factor by which each patrol multiplies the states. It is low, since their periods have common factors.
_PATROL_STATES = 3


@kernel
def survey(mdp: MdpWorkspace, slot: Slot) -> None:
    """Load the belief's map, and note what is on it."""
    problem, world, task = mdp.problem, slot.setting.world, slot.setting.task
    dynamics = world.dynamics
    load_problem(problem, slot)
    traits, tags, has_ending = 0, tags_of(task, problem.start.hand), False
    has_prizes = dynamics.is_prize[NOTHING] + dynamics.is_prize[problem.start.hand & TILE] != 0
    mdp.has_hazards = world.flags & LOSES != 0
    for index in range(problem.thing_count):
        cell = problem.cells[problem.things[index]]
        traits, tags = traits | traits_of(world, cell), tags | tags_of(task, cell)
        has_prizes, has_ending = (
            has_prizes or dynamics.is_prize[cell & TILE] != 0,
            has_ending or dynamics.is_ending[cell & TILE] != 0,
        )
        mdp.has_hazards |= traits_of(world, cell) & ENDS != 0 and not tags_of(task, cell)
    mdp.has_hazards |= traits & (DEADLY | FORBIDDEN) != 0
    # A tile that a rule is about may turn into a prize.
    mdp.has_prizes = (
        dynamics.maximises_return and dynamics.best_prize > 0 and (has_prizes or traits & USEFUL != 0)
    )
    mdp.has_ending = has_ending or not dynamics.maximises_return
    mdp.ignores_heading = not dynamics.heading_matters
    for index in range(task.clause_count):
        clause = task.clauses[index]
        is_known = clause.predicate_kind == FLAGGED or tags & clause.subject != 0
        mdp.has_ending &= is_known or slot.now.state.progress >> index & 1 != 0
        mdp.ignores_heading &= clause.predicate_kind in (UNDERFOOT, FLAGGED)
    # Once the goal is known, exploration stops if it has long revealed nothing.
    may_explore = slot.now.state.watchdog.replans < TUNING.spare_replans or not mdp.has_ending
    mdp.has_fog = may_explore and (traits & CONTAINER != 0 or may_hide_more(world, problem.grid))
    mdp.ignores_heading &= not mdp.has_fog
    mdp.movers = mover_traits(task, slot.now.state.episode_flags)
    load_environment(world, slot.now, mdp.environment)
    in_view = 0
    for at in range(problem.grid.width * problem.grid.height if slot.now.state.entities_count else 0):
        in_view += slot.now.grid.cells[at] >> SEEN == slot.now.state.step + 1
    mdp.is_all_in_view = in_view + 1 >= slot.now.known  # the agent hides its own cell


@kernel
def estimate_states(mdp: MdpWorkspace) -> float:
    """Roughly how many states the surveyed problem has."""
    problem, environment, world = mdp.problem, mdp.environment, mdp.problem.world
    cells, factor = 0, 1.0 * world.dynamics.delay_states
    for at in range(problem.grid.width * problem.grid.height):
        cells += traits_of(world, problem.cells[at]) & (WALKABLE | DEADLY) == WALKABLE
    for index in range(problem.thing_count):
        cell = problem.cells[problem.things[index]]
        if (
            traits_of(world, cell) & PORTABLE
            and world.numbers[DROP] != ANY
            and not world.dynamics.is_prize[cell & TILE]
        ):
            factor *= cells
        elif world.dynamics.is_prize[cell & TILE] or problem.task.counted & tags_of(problem.task, cell):
            factor *= 2
    for index in range(environment.entity_count):
        entity = environment.entities[index]
        if world.dynamics.movement[entity.tile] != PATROL:
            factor *= cells
        else:
            factor *= _PATROL_STATES * min(count_ones(entity.headings), 2)
    return factor * cells * (1 if mdp.ignores_heading else 4)
