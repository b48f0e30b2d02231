"""Pruning: which interactions that meet no clause get a node, by the search's breadth."""

from fogplan_core.goal.task import EMPTY_HANDED, tags_of
from fogplan_core.kernel import kernel
from fogplan_core.record import Word
from fogplan_core.tuning import TUNING
from fogplan_core.world.actions import DROP, FORWARD
from fogplan_core.world.geometry import is_chokepoint
from fogplan_core.world.grid import RELEVANT, TILE, front_of, traits_of
from fogplan_core.world.tables import DROPS, MEET, PORTABLE, PUSHES, WALKABLE
from fogplan_core.world.transition import BLOCKED
from fogplan_planner.search.legality import waste
from fogplan_planner.search.nodes import is_notable
from fogplan_planner.search.records import FULL, NARROW, UNREACHED, WIDE, Relaxation, Search

PRUNED = -1
_DROP_CELLS = (TUNING.narrow_drop_cells, TUNING.wide_drop_cells, UNREACHED, UNREACHED)


@kernel
def begin_expansion(search: Search, hand: Word) -> None:
    """List the loaded node's notable cells, and allow a few drops if the hand may be needed."""
    problem = search.problem
    search.notable_count = 0
    hand_wanted = tags_of(problem.task, hand) != 0 or problem.task.clauses[0].flags & EMPTY_HANDED != 0
    for index in range(search.listed_count):
        cell = problem.cells[search.listed[index]]
        if is_notable(search.relaxation, cell):
            search.notable[search.notable_count] = search.listed[index]
            search.notable_count += 1
            hand_wanted |= (
                _is_relevant(search.relaxation, cell) and traits_of(problem.world, cell) & PORTABLE != 0
            )
    search.drops = _DROP_CELLS[search.breadth] if hand_wanted or search.breadth != NARROW else 0
    search.tight_drops = search.drops // 2


@kernel
def has_a_place(relaxation: Relaxation, hand: Word) -> bool:
    """Whether it may matter where the thing in hand is put down."""
    return tags_of(relaxation.problem.task, hand) != 0 or (
        relaxation.relevant_tiles[hand & TILE] != 0
        and traits_of(relaxation.problem.world, hand) >> MEET & 1 != 0
    )


@kernel
def surcharge(search: Search) -> int:
    """The extra cost of the last attempted transition, or PRUNED."""
    transition = search.problem.transition
    if transition.action == DROP and transition.flags & DROPS and transition.rule_count == 1:
        return _plain_drop(search)
    if transition.action == FORWARD and not transition.flags & (BLOCKED | PUSHES):
        return waste(search.relaxation, True) if search.weight else 0
    used = (
        transition.before.hand if transition.action == DROP and transition.flags & DROPS else transition.faced
    )
    # To shut a way is of use only in the rarest plans.
    shuts = transition.edit_count == 1 and traits_of(search.problem.world, used) & WALKABLE != 0
    return (
        0 if _is_relevant(search.relaxation, used) or search.breadth >= (FULL if shuts else WIDE) else PRUNED
    )


@kernel
def _is_relevant(relaxation: Relaxation, cell: Word) -> bool:
    return cell & RELEVANT != 0 or relaxation.relevant_tiles[cell & TILE] != 0


@kernel
def _plain_drop(search: Search) -> int:
    """The extra cost of a drop that only frees the hand, or PRUNED once enough have been generated."""
    problem = search.problem
    if search.drops <= 0:
        return PRUNED
    if search.weight and is_chokepoint(
        problem.world, problem.grid, front_of(problem.transition.after.pose, problem.grid.height)
    ):
        search.tight_drops -= 1
        return TUNING.chokepoint_cost if search.tight_drops >= 0 else PRUNED
    search.drops -= 1
    return 0
