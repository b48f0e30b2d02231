"""Reads a plan, its risk and each action's cost from a solved graph."""

import math

from fogplan_core.belief.parts import PROBABILITY_SCALE
from fogplan_core.goal.purpose import TO_COLLECT, TO_EXPLORE, TO_REACH, TO_WAIT
from fogplan_core.goal.task import due_of
from fogplan_core.kernel import kernel
from fogplan_core.record import Double
from fogplan_core.tuning import TUNING
from fogplan_core.world.grid import NOWHERE, TILE, manhattan, place_of, traits_of
from fogplan_core.world.tables import DEADLY, ENDS
from fogplan_planner.mdp.records import COLLECTS, ENDS_PLAN, LEFT_OUT, LOOKS, PAYS, TERMINAL, Graph, Model
from fogplan_planner.mdp.value_iteration import back_up, parity_of, row_of
from fogplan_planner.policy.plans import clear_plan
from fogplan_planner.search.records import UNREACHED
from fogplan_planner.slot import Slot
from fogplan_planner.tracking.entities import is_wanted


@kernel
def is_exploring(model: Model, graph: Graph) -> bool:
    """Whether the root's value owes more than a trifle to unseen cells."""
    root = model.values[parity_of(graph, graph.sweeps)]
    return graph.has_looks and abs(root.value - root.known) > TUNING.good_enough * model.objective.stakes


@kernel
def adopt_policy(model: Model, graph: Graph, slot: Slot, root: int, steps_left: int, longest: int) -> None:
    """Replace the plan with the policy's actions along their nominal outcomes, at most `longest` of them."""
    plan_header, plan, explores = slot.now.state.plan_header, slot.now.plan, is_exploring(model, graph)
    clear_plan(slot, TO_EXPLORE if explores else TO_WAIT)
    plan_header.risk = int(min(max(row_of(graph, root, steps_left).risk, 0), 1) * PROBABILITY_SCALE + 0.5)
    # In a pruned graph, the belief update asks for a new plan when an entity may spoil this one.
    longest = min(longest if model.is_root_certain or not model.is_exact else 1, steps_left, len(plan))
    node, length, pose, payoff = root, 0, model.problem.start.pose, NOWHERE
    for step in range(_plan_length(model, graph, root, steps_left, longest)):
        choice = graph.choices[row_of(graph, node, steps_left - step).choice]
        plan[step], length, node, pose = choice.action, step + 1, choice.target, choice.pose
        payoff = pose >> 2 if payoff == NOWHERE and choice.flags & PAYS else payoff
    for index in range(length // 2):
        plan[index], plan[length - 1 - index] = plan[length - 1 - index], plan[index]
    plan_header.length, plan_header.end_heading = length, pose & 3
    plan_header.x, plan_header.y = plan_header.end_x, plan_header.end_y = place_of(slot.now.grid, pose >> 2)
    if not explores and row_of(graph, root, steps_left).value != 0:
        _name_subgoal(model, slot, pose >> 2 if payoff == NOWHERE else payoff)


@kernel
def _plan_length(model: Model, graph: Graph, root: int, steps_left: int, longest: int) -> int:
    """The actions up to an ending or a viewpoint; or, if further prizes were left out, up to the last one."""
    node, length, last_prize = root, 0, 0
    while length < longest and node >= 0 and row_of(graph, node, steps_left - length).choice != TERMINAL:
        choice = graph.choices[row_of(graph, node, steps_left - length).choice]
        length, before, node = length + 1, node, choice.target
        last_prize = length if choice.flags & COLLECTS else last_prize
        if choice.flags & ENDS_PLAN or (choice.flags & LOOKS and _has_bonus(model, graph, before, node)):
            return length
    return last_prize if last_prize and model.prize_depth != UNREACHED else length


@kernel
def _has_bonus(model: Model, graph: Graph, one: int, other: int) -> bool:
    """Whether the value of either node includes an exploration bonus."""
    parity = parity_of(graph, graph.sweeps)
    first, second = model.values[2 * one + parity], model.values[2 * other + parity]
    return first.value > first.known or second.value > second.known


@kernel
def flags_on_route(model: Model, steps_left: int) -> int:
    """The flags of the nominal outcomes that the model's policy leads to, from the root."""
    graph, node, flags = model.graph, 0, 0
    for step in range(
        min(steps_left, graph.node_count, graph.node_count if graph.is_stationary else graph.kept_sweeps)
    ):
        if node >= 0 and row_of(graph, node, steps_left - step).choice != TERMINAL:
            choice = graph.choices[row_of(graph, node, steps_left - step).choice]
            node, flags = choice.target, flags | choice.flags
    return flags & ~(0 if is_exploring(model, graph) else LOOKS)


@kernel
def _name_subgoal(model: Model, slot: Slot, near: int) -> None:
    """Take the subgoal to be the thing nearest a cell that the goal names, that pays, or that is an exit."""
    problem, plan_header, task, grid = (
        model.problem,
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
    if plan_header.purpose == TO_WAIT and (due or (plan_header.length and model.has_prizes)):
        plan_header.purpose = purpose


@kernel
def price_choices(model: Model, graph: Graph, slot: Slot, root: int, steps_left: int) -> None:
    """Write each action's cost into the slot. No action costs less than the advised one.

    Under the objective "return", a cost is the negative of the expected return. Under "mission", it is the
    expected steps, with a loss priced in.
    """
    world, node, objective, plan_header = (
        slot.setting.world,
        graph.nodes[root],
        model.objective,
        slot.now.state.plan_header,
    )
    parity, by_noise, advised = parity_of(graph, graph.sweeps + 1), 0.0, -math.inf
    for each in range(node.first_choice, node.end_choice):
        choice = graph.choices[each]
        for index in range(choice.first_edge, choice.end_edge):
            target = graph.edges[index].target
            model.values[2 * target + parity].value = (
                row_of(graph, target, steps_left - 1).value if steps_left > 1 else 0
            )
        value = back_up(model, graph, choice, parity)[0]
        by_noise += choice.noise * value
        if plan_header.length and choice.numbers >> world.numbers[slot.now.plan[plan_header.length - 1]] & 1:
            advised = value
    for each in range(node.first_choice, node.end_choice):
        choice = graph.choices[each]
        value = by_noise + (1 - objective.action_noise) * min(
            back_up(model, graph, choice, parity)[0], advised
        )
        cost = -value if world.dynamics.maximises_return else _steps_for(model, value)
        if not world.dynamics.maximises_return and plan_header.purpose == TO_EXPLORE:
            cost += plan_header.length - _steps_for(model, by_noise + (1 - objective.action_noise) * advised)
        for number in range(world.action_count):
            if choice.numbers >> number & 1:
                is_priced = (choice.is_allowed or choice.target == LEFT_OUT) and not math.isnan(cost)
                slot.costs[number] = cost if is_priced else math.inf


@kernel
def _steps_for(model: Model, value: Double) -> float:
    """The steps after which a sure win has this value, to two decimal places."""
    return (
        math.floor(100 * math.log(value) / math.log(model.objective.discount) + 0.5) / 100
        if value > 0
        else math.inf
    )
