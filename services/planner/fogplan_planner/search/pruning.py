"""Which interactions that meet no clause are worth a node, by the search's breadth."""

from fogplan_core.goal.task import EMPTY_HANDED, tags_of
from fogplan_core.kernel import kernel
from fogplan_core.record import Word
from fogplan_core.world.actions import DROP, FORWARD
from fogplan_core.world.apply import BLOCKED
from fogplan_core.world.geometry import is_chokepoint
from fogplan_core.world.grid import RELEVANT, TILE, front_of, traits_of
from fogplan_core.world.tables import DROPS, MEET, PORTABLE, PUSHES, WALKABLE
from fogplan_planner.search.legality import waste
from fogplan_planner.search.nodes import is_notable
from fogplan_planner.search.workspace import FULL, NARROW, UNREACHED, WIDE, Workspace

PRUNED = -1
_DROP_CELLS = (4, 16, UNREACHED, UNREACHED)
_CHOKEPOINT_COST = 3


@kernel
def begin_expansion(w: Workspace, hand: Word) -> None:
    """List the cells of note, and allow a few drops if anything else may have to be lifted."""
    s = w.search
    s.notable_count = 0
    hand_wanted = tags_of(w.task, hand) != 0 or w.task.clauses[0].flags & EMPTY_HANDED != 0
    for index in range(s.listed_count):
        cell = w.cells[s.listed[index]]
        if is_notable(w, cell):
            s.notable[s.notable_count] = s.listed[index]
            s.notable_count += 1
            hand_wanted |= _is_relevant(w, cell) and traits_of(w.world, cell) & PORTABLE != 0
    s.drops = _DROP_CELLS[s.breadth] if hand_wanted or s.breadth != NARROW else 0
    s.tight_drops = s.drops // 2


@kernel
def has_a_place(w: Workspace, hand: Word) -> bool:
    """Whether it may matter where what is in hand is put down."""
    return tags_of(w.task, hand) != 0 or (
        w.search.helps[hand & TILE] != 0 and traits_of(w.world, hand) >> MEET & 1 != 0
    )


@kernel
def surcharge(w: Workspace) -> int:
    """What the workspace's effect costs on top of its steps, or PRUNED."""
    s, effect = w.search, w.effect
    if effect.action == DROP and effect.flags & DROPS and effect.rule_count == 1:
        return _plain_drop(w)
    if effect.action == FORWARD and not effect.flags & (BLOCKED | PUSHES):
        return waste(w, True) if s.weight else 0
    used = effect.held if effect.action == DROP and effect.flags & DROPS else effect.faced
    # To shut a way is of use only in the rarest plans.
    shuts = effect.edit_count == 1 and traits_of(w.world, used) & WALKABLE != 0
    return 0 if _is_relevant(w, used) or s.breadth >= (FULL if shuts else WIDE) else PRUNED


@kernel
def _is_relevant(w: Workspace, cell: Word) -> bool:
    return cell & RELEVANT != 0 or w.search.helps[cell & TILE] != 0


@kernel
def _plain_drop(w: Workspace) -> int:
    s = w.search
    if s.drops <= 0:
        return PRUNED
    if s.weight and is_chokepoint(w.world, w.grid, front_of(w.effect.state, w.grid.height)):
        s.tight_drops -= 1
        return _CHOKEPOINT_COST if s.tight_drops >= 0 else PRUNED
    s.drops -= 1
    return 0
