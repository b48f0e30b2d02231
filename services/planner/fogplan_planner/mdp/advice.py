"""Reads a plan and its risk from a solved graph."""

from fogplan_core.belief.parts import PROBABILITY_SCALE
from fogplan_core.goal.purpose import TO_COLLECT, TO_EXPLORE, TO_REACH, TO_WAIT
from fogplan_core.goal.task import due_of
from fogplan_core.kernel import kernel
from fogplan_core.tuning import TUNING
from fogplan_core.world.grid import NOWHERE, TILE, manhattan, place_of, traits_of
from fogplan_core.world.tables import DEADLY, ENDS
from fogplan_planner.mdp.costs import price_choices
from fogplan_planner.mdp.records import AT_VIEWPOINT, COLLECTS, ENDS_PLAN, PAYS, TERMINAL, Graph, MdpWorkspace
from fogplan_planner.mdp.value_iteration import parity_of, row_of
from fogplan_planner.policy.gate import STANDS
from fogplan_planner.policy.plans import clear_plan
from fogplan_planner.search.records import UNREACHED
from fogplan_planner.slot import Slot
from fogplan_planner.tracking.entities import is_wanted


@kernel
def read_solution(
    mdp: MdpWorkspace, graph: Graph, slot: Slot, root: int, steps_left: int, longest: int
) -> None:
    """Take the plan and the costs from a solution, if it has anything to offer. Sets `mdp.has_plan`."""
    row, objective, dynamics = row_of(graph, root, steps_left), mdp.objective, slot.setting.world.dynamics
    # Under "return", the agent acts even with nothing to gain: until a known step limit, or among entities.
    plays_on = dynamics.maximises_return and (
        objective.has_deadline or row.value != 0 or slot.now.state.entities_count > 0
    )
    # Without a route, it evades deadly entities. It waits for harmless ones to move out of the way only if
    # the classical search, which has fallbacks of its own, cannot take over.
    evades = mdp.forecast.steps > 0 or mdp.follows_hazards
    waits = not (mdp.is_root_certain or dynamics.is_determinisable)
    is_useful = row.value > 0 or plays_on or ((evades or waits) and not mdp.is_exact)
    mdp.has_plan, slot.step_state.gave_up = is_useful and row.choice != TERMINAL, False
    if mdp.has_plan and slot.step_state.cause != STANDS:
        _adopt_policy(mdp, graph, slot, root, steps_left, longest)
    if mdp.has_plan and slot.setting.costs:
        price_choices(mdp, graph, slot, root, steps_left)


@kernel
def _is_exploring(mdp: MdpWorkspace, graph: Graph) -> bool:
    """Whether the root's exploration bonus is above the tolerance. A cached graph never has a viewpoint."""
    root = mdp.values[parity_of(graph, graph.sweeps)]
    return (
        graph.has_viewpoints
        and abs(root.value - root.base) > TUNING.value_tolerance * mdp.objective.reward_scale
    )


@kernel
def _adopt_policy(
    mdp: MdpWorkspace, graph: Graph, slot: Slot, root: int, steps_left: int, longest: int
) -> None:
    """Replace the plan with the policy's actions along their nominal outcomes, at most `longest` of them."""
    plan_header, plan, explores = slot.now.state.plan_header, slot.now.plan, _is_exploring(mdp, graph)
    clear_plan(slot, TO_EXPLORE if explores else TO_WAIT)
    plan_header.risk = int(min(max(row_of(graph, root, steps_left).risk, 0), 1) * PROBABILITY_SCALE + 0.5)
    # In a pruned graph, the belief update asks for a new plan when an entity may spoil this one.
    longest = min(longest if mdp.is_root_certain or not mdp.is_exact else 1, steps_left, len(plan))
    node, length, pose, payoff = root, 0, mdp.problem.start.pose, NOWHERE
    for step in range(_plan_length(mdp, graph, root, steps_left, longest)):
        choice = graph.choices[row_of(graph, node, steps_left - step).choice]
        plan[step], length, node, pose = choice.action, step + 1, choice.target, choice.pose
        payoff = pose >> 2 if payoff == NOWHERE and choice.flags & PAYS else payoff
    for index in range(length // 2):
        plan[index], plan[length - 1 - index] = plan[length - 1 - index], plan[index]
    plan_header.length, plan_header.end_heading = length, pose & 3
    plan_header.x, plan_header.y = plan_header.end_x, plan_header.end_y = place_of(slot.now.grid, pose >> 2)
    if not explores and row_of(graph, root, steps_left).value != 0:
        _name_subgoal(mdp, slot, pose >> 2 if payoff == NOWHERE else payoff)


@kernel
def _plan_length(mdp: MdpWorkspace, graph: Graph, root: int, steps_left: int, longest: int) -> int:
    """The actions up to an ending or a viewpoint; or, if further prizes were left out, up to the last one."""
    node, length, last_prize = root, 0, 0
    while length < longest and node >= 0 and row_of(graph, node, steps_left - length).choice != TERMINAL:
        choice = graph.choices[row_of(graph, node, steps_left - length).choice]
        length, before, node = length + 1, node, choice.target
        last_prize = length if choice.flags & COLLECTS else last_prize
        if choice.flags & ENDS_PLAN or (choice.flags & AT_VIEWPOINT and _has_bonus(mdp, graph, before, node)):
            return length
    return last_prize if last_prize and mdp.prize_depth != UNREACHED else length


@kernel
def _has_bonus(mdp: MdpWorkspace, graph: Graph, one: int, other: int) -> bool:
    """Whether the value of either node includes an exploration bonus."""
    parity = parity_of(graph, graph.sweeps)
    first, second = mdp.values[2 * one + parity], mdp.values[2 * other + parity]
    return first.value > first.base or second.value > second.base


@kernel
def flags_on_route(mdp: MdpWorkspace, steps_left: int) -> int:
    """The flags of the nominal outcomes that the workspace's policy leads to, from the root."""
    graph, node, flags = mdp.graph, 0, 0
    longest = graph.node_count if graph.is_stationary else min(graph.node_count, graph.kept_sweeps)
    for step in range(min(steps_left, longest)):
        if node < 0 or row_of(graph, node, steps_left - step).choice == TERMINAL:
            break
        choice = graph.choices[row_of(graph, node, steps_left - step).choice]
        node, flags = choice.target, flags | choice.flags
    return flags & ~(0 if _is_exploring(mdp, graph) else AT_VIEWPOINT)


@kernel
def _name_subgoal(mdp: MdpWorkspace, slot: Slot, near: int) -> None:
    """Take the subgoal to be the thing nearest a cell that the goal names, that pays, or that is an exit."""
    problem, plan_header, task, grid = (
        mdp.problem,
        slot.now.state.plan_header,
        slot.setting.task,
        slot.now.grid,
    )
    purpose, tags, due = TO_COLLECT, -1, due_of(task, slot.now.state.progress)
    for index in range(task.clause_count - 1, -1, -1):
        if due >> index & 1:
            purpose, tags = task.clauses[index].purpose, task.clauses[index].subject
    nearest = grid.width + grid.height
    for index in range(problem.thing_count):
        at = problem.things[index]
        tile, distance = grid.cells[at] & TILE, manhattan(grid.height, at, near)
        is_exit = not due and traits_of(problem.world, tile) & (ENDS | DEADLY) == ENDS
        if distance < nearest and (task.fit[tile] & tags if due else is_exit or is_wanted(slot, tile)):
            nearest, plan_header.tile, plan_header.purpose = distance, tile, TO_REACH if is_exit else purpose
            plan_header.x, plan_header.y = place_of(grid, at)
    if plan_header.purpose == TO_WAIT and (due or (plan_header.length and mdp.has_prizes)):
        plan_header.purpose = purpose
