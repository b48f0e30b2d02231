"""Reads each action's cost, or its expected return, from a solved graph."""

import math

from fogplan_core.goal.purpose import TO_EXPLORE
from fogplan_core.kernel import kernel
from fogplan_core.record import Double
from fogplan_planner.mdp.records import (
    LEFT_OUT,
    Graph,
    MdpWorkspace,
)
from fogplan_planner.mdp.value_iteration import back_up, parity_of, row_of
from fogplan_planner.slot import Slot


@kernel
def price_choices(mdp: MdpWorkspace, graph: Graph, slot: Slot, root: int, steps_left: int) -> None:
    """Write each action's cost into the slot. No action costs less than the advised one.

    Under the objective "return", a cost is the negative of the expected return. Under "mission", it is the
    expected steps, with a loss priced in.
    """
    world, node, objective, plan_header = (
        slot.setting.world,
        graph.nodes[root],
        mdp.objective,
        slot.now.state.plan_header,
    )
    parity, by_noise, advised = parity_of(graph, graph.sweeps + 1), 0.0, -math.inf
    for each in range(node.first_choice, node.end_choice):
        choice = graph.choices[each]
        # A cached solution is only in its rows, so the values that `back_up` reads are filled in from those.
        for index in range(choice.first_edge, choice.end_edge):
            target = graph.edges[index].target
            mdp.values[2 * target + parity].value = (
                row_of(graph, target, steps_left - 1).value if steps_left > 1 else 0
            )
        value = back_up(mdp, graph, choice, parity)[0]
        by_noise += choice.noise * value
        if plan_header.length and choice.numbers >> world.numbers[slot.now.plan[plan_header.length - 1]] & 1:
            advised = value
    for each in range(node.first_choice, node.end_choice):
        choice = graph.choices[each]
        value = by_noise + (1 - objective.action_noise) * min(back_up(mdp, graph, choice, parity)[0], advised)
        cost = -value if world.dynamics.maximises_return else _steps_for(mdp, value)
        if not world.dynamics.maximises_return and plan_header.purpose == TO_EXPLORE:
            # As in the classical search, a cost then counts only to the end of the plan.
            cost += plan_header.length - _steps_for(mdp, by_noise + (1 - objective.action_noise) * advised)
        for number in range(world.action_count):
            if choice.numbers >> number & 1:
                is_priced = (choice.is_allowed or choice.target == LEFT_OUT) and not math.isnan(cost)
                slot.costs[number] = cost if is_priced else math.inf


@kernel
def _steps_for(mdp: MdpWorkspace, value: Double) -> float:
    """The number of steps for which a certain win is discounted to this value, to two decimal places."""
    return (
        math.floor(100 * math.log(value) / math.log(mdp.objective.discount) + 0.5) / 100
        if value > 0
        else math.inf
    )
