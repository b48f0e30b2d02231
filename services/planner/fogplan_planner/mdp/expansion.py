"""Builds a graph breadth first, by running the transition function for every outcome of every action."""

from fogplan_core.goal.progress import advance
from fogplan_core.goal.task import CLAUSE_BITS, SAYS_DONE
from fogplan_core.kernel import kernel
from fogplan_core.limits import MAX_ACTIONS
from fogplan_core.record import Double
from fogplan_core.tuning import TUNING
from fogplan_core.world.actions import DONE, FORWARD
from fogplan_core.world.apply import apply
from fogplan_core.world.chance import NOMINAL, next_path
from fogplan_core.world.environment import EPISODE_OVER, finish_step
from fogplan_core.world.tables import CUED, IRREVERSIBLE, LOSES, REVEALS, WINS
from fogplan_core.world.transition import INTO_FOG, TRESPASSES, begin_transition, undo
from fogplan_planner.mdp.hash_map import MISSING
from fogplan_planner.mdp.lookahead import forget_entities
from fogplan_planner.mdp.records import (
    COLLECTS,
    CUTS_OFF,
    ENDS_PLAN,
    LEFT_OUT,
    LOOKS,
    MAX_CHOICES,
    MAX_EDGES,
    PAYS,
    TERMINAL,
    Choice,
    Model,
)
from fogplan_planner.mdp.states import draw_state, erase_state, is_full, node_after, restore_environment
from fogplan_planner.mdp.viewpoints import BLIND, view_delay
from fogplan_planner.policy.guard import is_ruled_out
from fogplan_planner.search.legality import is_permitted
from fogplan_planner.slot import Slot
from fogplan_planner.tracking.forecast import contact_probability

_MOST_EDGES_OF_NODE = 1 << 21  # `chance.py` allows 65,536 outcomes for each of 32 actions
_TRESPASS_PENALTY = 10  # times the stakes, for entering by chance what the goal forbids


@kernel
def grow(model: Model, slot: Slot, margin: int) -> bool:
    """Expand nodes up to `margin` steps past the first payoff. Returns False once no more can be expanded."""
    graph, objective = model.graph, model.objective
    while model.expanded < graph.node_count:
        depth = graph.nodes[model.expanded].depth
        if objective.has_deadline and depth >= objective.steps_left:
            break
        if depth >= model.payoff_depth + margin:
            return True
        if is_out_of_room(model):
            break
        is_pursuing = not model.is_root_certain and depth < TUNING.pursuit_lookahead
        if model.has_found_prize and graph.node_count >= model.prize_states and not is_pursuing:
            model.prize_depth = min(model.prize_depth, depth + 1)
        _expand(model, slot, model.expanded)
        model.expanded += 1
    return False


@kernel
def is_out_of_room(model: Model) -> bool:
    """Whether the graph has reached its limit, or the caller has gone."""
    graph = model.graph
    return (
        is_full(model)
        or graph.edge_count > MAX_EDGES - _MOST_EDGES_OF_NODE
        or graph.choice_count > MAX_CHOICES - MAX_ACTIONS
        or model.problem.stop[0] != 0
    )


@kernel
def _expand(model: Model, slot: Slot, index: int) -> None:
    """Add a node's choices. The actions that have no effect of their own share one, which is to wait."""
    graph, problem, state = model.graph, model.problem, model.states[index]
    world, node, waiting = problem.world, graph.nodes[index], MISSING
    draw_state(model, state)
    node.first_choice = graph.choice_count
    for order in range(world.action_count):
        number = model.action_order[order]
        action = world.primitives[number]
        progress = _act(model, index, action, NOMINAL)
        is_allowed = not (
            problem.transition.flags & TRESPASSES or is_ruled_out(world, problem.transition, model.movers)
        ) and is_permitted(problem)
        is_idle = is_allowed and progress == state.progress and _has_no_effect(model, index)
        if is_idle and waiting != MISSING:
            choice = graph.choices[waiting]
        else:
            waiting = graph.choice_count if is_idle else waiting
            choice = _add_choice(model, slot, index, action, progress)
        choice.numbers |= 1 << number
        choice.noise += world.dynamics.noise[number]
        # A step at a wall is never advised as a wait, and neither is a `done` that would end the episode.
        says_done = action == DONE and (problem.task.flags & SAYS_DONE != 0 or slot.setting.done_actions)
        if is_allowed and not choice.is_allowed and not (is_idle and (action == FORWARD or says_done)):
            choice.action, choice.is_allowed = action, choice.target != LEFT_OUT
    node.end_choice = graph.choice_count
    erase_state(model, state)


@kernel
def _act(model: Model, index: int, action: int, path: int) -> int:
    """Apply the agent's part of a step to a node's state. Returns the goal's progress after it."""
    problem, state = model.problem, model.states[index]
    begin_transition(problem.grid, problem.transition, state.sim, state.sim.pose)
    problem.transition.draws.path = path
    apply(problem.world, problem.grid, problem.transition, action)
    return advance(problem.task, problem.world, problem.grid, problem.transition, state.progress)


@kernel
def _has_no_effect(model: Model, index: int) -> bool:
    transition = model.problem.transition
    has_turned = not model.ignores_heading and transition.after.pose != model.states[index].sim.pose
    return not (
        has_turned
        or transition.after.pose >> 2 != transition.before.pose >> 2
        or transition.rule_count
        or transition.draws.count
        or transition.flags & INTO_FOG
    )


@kernel
def _add_choice(model: Model, slot: Slot, index: int, action: int, progress: int) -> Choice:
    """Add the choice of an action, whose nominal outcome `_act` has begun. It is not yet allowed."""
    graph, problem, transition = model.graph, model.problem, model.problem.transition
    choice, graph.choice_count = graph.choices[graph.choice_count], graph.choice_count + 1
    choice.first_edge, choice.is_allowed, choice.action = graph.edge_count, False, action
    choice.reward = choice.noise = choice.stays = choice.loss = choice.cued_reward = choice.numbers = 0
    while True:
        restore_environment(model, model.states[index])
        cell = transition.after.pose >> 2
        if not _is_complete(model, progress):
            finish_step(problem.world, problem.grid, transition, model.environment, True)
        if cell != transition.after.pose >> 2:
            progress = advance(problem.task, problem.world, problem.grid, transition, progress)
        _add_outcome(model, slot, index, choice, progress)
        undo(problem.grid, transition)
        path = next_path(transition.draws)
        if path == NOMINAL:
            choice.end_edge = graph.edge_count
            return choice
        progress = _act(model, index, action, path)


@kernel
def _is_complete(model: Model, progress: int) -> bool:
    return progress & CLAUSE_BITS == model.problem.task.all_clauses != 0


@kernel
def _add_outcome(model: Model, slot: Slot, index: int, choice: Choice, progress: int) -> None:
    """Add the problem's transition to a choice: its reward, and an edge if the episode goes on."""
    transition, objective, state = model.problem.transition, model.objective, model.states[index]
    depth, probability = model.graph.nodes[index].depth + 1, transition.draws.probability
    discount = objective.discount**transition.cost if transition.cost > 1 else objective.discount
    reward, flags, target = _reward_of(model, progress, discount), 0, TERMINAL
    goes_on = not (transition.flags & (EPISODE_OVER | TRESPASSES) or _is_complete(model, progress))
    if goes_on and depth > model.prize_depth:
        reward = min(reward, objective.step_reward)
    if reward > max(objective.step_reward, 0):
        flags = PAYS | COLLECTS * goes_on
    if goes_on and state.time < model.forecast.steps:
        danger = contact_probability(
            model.forecast, state.time + 1, state.sim.pose >> 2, transition.after.pose >> 2
        )
        choice.loss += probability * danger
        choice.reward += probability * danger * _reward_of_contact(model)
        probability, goes_on = probability * (1 - danger), danger < 1
    if goes_on:
        if not model.is_exact and model.environment.entity_count:
            forget_entities(model, slot, transition.after.pose >> 2, depth)
        target = node_after(model, index, progress, reward)
        flags |= _add_edge(model, index, choice, target, probability * discount)
        if target == MISSING:
            target, flags, reward = LEFT_OUT, 0, min(reward, objective.step_reward)
    choice.reward += probability * reward
    choice.cued_reward += probability * reward * (flags & PAYS != 0 and transition.flags & CUED != 0)
    choice.loss += probability * (transition.flags & (LOSES | TRESPASSES) != 0)
    model.graph.has_losses |= choice.loss > 0
    _note_payoff(model, flags, depth)
    if transition.draws.path == NOMINAL:
        choice.target, choice.pose, choice.flags = target, transition.after.pose, flags


@kernel
def _add_edge(model: Model, index: int, choice: Choice, target: int, weight: Double) -> int:
    """Add the edge of the problem's transition from a node. Returns the flags of where it leads."""
    graph, transition = model.graph, model.problem.transition
    edge, graph.edge_count = graph.edges[graph.edge_count], graph.edge_count + 1
    flags, delay = CUTS_OFF * (transition.flags & IRREVERSIBLE != 0), BLIND
    if transition.flags & (INTO_FOG | REVEALS):
        flags, delay = flags | ENDS_PLAN, 0
    if model.has_fog:
        delay = min(delay, view_delay(model, transition.after.pose))
        flags |= LOOKS * (delay != BLIND)
    edge.target, edge.flags, edge.delay, edge.weight = target, flags & (LOOKS | CUTS_OFF), delay, weight
    if target == MISSING:
        # A similar state stands in. Among prizes that would count some twice, so the nominal outcome does.
        stand_in = model.rival if not model.has_prizes else MISSING
        if stand_in == MISSING and transition.draws.path != NOMINAL:
            stand_in = choice.target
        edge.target = index if stand_in < 0 else stand_in
    choice.stays += weight * (edge.target == index and not edge.flags)
    graph.has_looks |= flags & LOOKS != 0
    return flags


@kernel
def _note_payoff(model: Model, flags: int, depth: int) -> None:
    """Note an outcome after which the expansion may stop, or stop counting prizes."""
    if model.has_prizes and depth <= model.prize_depth:
        model.has_found_prize |= flags & (COLLECTS | LOOKS) != 0
    elif not model.is_exact and flags & (PAYS if model.has_ending else PAYS | LOOKS):
        model.payoff_depth = min(model.payoff_depth, depth)


@kernel
def _reward_of_contact(model: Model) -> float:
    """What a step is worth in which a forecast entity kills the agent."""
    if model.problem.world.dynamics.maximises_return:
        return model.forecast.reward + model.objective.step_reward
    return -TUNING.loss_share


@kernel
def _reward_of(model: Model, progress: int, discount: Double) -> float:
    """What the problem's transition is worth. Under the objective "mission", a win is worth 1."""
    transition, objective = model.problem.transition, model.objective
    harm = TUNING.fog_harm * objective.stakes * (transition.flags & INTO_FOG != 0)
    if model.problem.world.dynamics.maximises_return:
        return (
            transition.reward
            - harm
            - _TRESPASS_PENALTY * objective.stakes * (transition.flags & TRESPASSES != 0)
        )
    if transition.flags & (LOSES | TRESPASSES):
        return -TUNING.loss_share
    return discount if transition.flags & WINS or _is_complete(model, progress) else -harm
