"""When each row of the fallback order applies."""

from fogplan_core.goal.purpose import FOR_THE_GOAL
from fogplan_core.goal.task import due_of
from fogplan_core.kernel import kernel
from fogplan_core.planning import ReplanCause
from fogplan_core.tuning import TUNING
from fogplan_core.world.actions import DROP
from fogplan_core.world.episode_flags import EXPLORED, KNOWS_HAND, LOOKED_AGAIN, LOOKED_AT_WALLS
from fogplan_core.world.grid import TILE
from fogplan_core.world.tables import ANY, IRREVERSIBLE
from fogplan_core.world.tiles import NOTHING
from fogplan_planner.search.pursuit import may_have_subject
from fogplan_planner.slot import Slot
from fogplan_planner.tracking.merge import NEW_CELLS, experiments_come_first

_OVERRIDDEN = int(ReplanCause.OVERRIDDEN)


@kernel
def always(slot: Slot) -> bool:
    return True


@kernel
def override_changed_only_pose(slot: Slot) -> bool:
    """Whether the caller replaced an action of a plan for the goal by one that changed at most the pose."""
    now, before = slot.now, slot.before
    if slot.step_state.cause != _OVERRIDDEN or now.state.plan_header.purpose not in FOR_THE_GOAL:
        return False
    same = (
        (now.grid.width, now.grid.height) == (before.grid.width, before.grid.height)
        and now.state.hand == before.state.hand
        and now.state.counter == before.state.counter
        and not (slot.step_state.progressed or slot.step_state.merge_flags & NEW_CELLS)
    )
    for at in range(now.grid.width * now.grid.height):
        same = same and now.grid.cells[at] & TILE == before.grid.cells[at] & TILE
    return same


@kernel
def is_learning_with_goal(slot: Slot) -> bool:
    return (
        experiments_come_first(slot.setting)
        and slot.step_state.has_monitor
        and slot.setting.task.all_clauses != 0
    )


@kernel
def is_learning_without_goal(slot: Slot) -> bool:
    return (
        experiments_come_first(slot.setting)
        and slot.step_state.has_monitor
        and slot.setting.task.all_clauses == 0
    )


@kernel
def large_map_lacks_goal(slot: Slot) -> bool:
    """Whether the map is large, and nothing that is known or can be made is the subject of a due clause.

    Then no search for the goal can succeed. Long moves and recipes make distant cells matter all the same.
    """
    world, task, grid = slot.setting.world, slot.setting.task, slot.now.grid
    if grid.width * grid.height < TUNING.large_map_cells or not world.single_steps or world.has_recipes:
        return False
    tags, due = task.fit[slot.now.state.hand & TILE], due_of(task, slot.now.state.progress)
    for at in range(grid.width * grid.height):
        tags |= task.fit[grid.cells[at] & TILE]
    for index in range(task.clause_count):
        if due >> index & 1 and may_have_subject(world, task, task.clauses[index], tags):
            return False
    return True


@kernel
def expects_movers(slot: Slot) -> bool:
    return slot.step_state.movers_expected


@kernel
def hidden_hand_may_be_full(slot: Slot) -> bool:
    """Whether the view hides a hand that has never been seen to work, and its content could matter."""
    state, task, seen = slot.now.state, slot.setting.task, slot.seen
    if seen.hand != ANY or state.episode_flags & KNOWS_HAND or state.hand != NOTHING:
        return False
    matters = len(slot.setting.trials) > 0 or seen.row < seen.height - 1
    for index in range(task.clause_count):
        matters |= task.clauses[index].carried != 0
    return matters and slot.setting.world.numbers[DROP] != ANY


@kernel
def has_irreversible_rules(slot: Slot) -> bool:
    return slot.setting.world.flags & IRREVERSIBLE != 0


@kernel
def withholds_first_risk(slot: Slot) -> bool:
    return slot.step_state.withheld & slot.setting.task.order[0] != 0


@kernel
def withholds_second_risk(slot: Slot) -> bool:
    return slot.step_state.withheld & slot.setting.task.order[1] != 0


@kernel
def withholds_third_risk(slot: Slot) -> bool:
    return slot.step_state.withheld & slot.setting.task.order[2] != 0


@kernel
def has_no_blind_choice(slot: Slot) -> bool:
    return not slot.step_state.skipped_blind_choice


@kernel
def has_failures(slot: Slot) -> bool:
    return len(slot.setting.trials) > 0


@kernel
def can_experiment(slot: Slot) -> bool:
    return slot.setting.world.has_experiments and slot.step_state.has_monitor


@kernel
def _may_revisit(slot: Slot, done_once: int) -> bool:
    setting, episode_flags = slot.setting, slot.now.state.episode_flags
    still_exploring = setting.experiment and not setting.task.all_clauses and not episode_flags & EXPLORED
    return not episode_flags & done_once and not still_exploring


@kernel
def ground_not_revisited(slot: Slot) -> bool:
    return _may_revisit(slot, LOOKED_AGAIN)


@kernel
def walls_not_revisited(slot: Slot) -> bool:
    return _may_revisit(slot, LOOKED_AT_WALLS)
