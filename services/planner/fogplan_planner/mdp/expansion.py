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
    AT_VIEWPOINT,
    COLLECTS,
    ENDS_PLAN,
    IS_IRREVERSIBLE,
    LEFT_OUT,
    MAX_CHOICES,
    MAX_EDGES,
    PAYS,
    TERMINAL,
    Choice,
    MdpWorkspace,
)
from fogplan_planner.mdp.states import is_full, node_after, place_state, remove_state, restore_environment
from fogplan_planner.mdp.viewpoints import SHOWS_NOTHING, view_delay
from fogplan_planner.policy.guard import is_ruled_out
from fogplan_planner.search.legality import is_blocked_in_fog, is_permitted
from fogplan_planner.slot import Slot
from fogplan_planner.tracking.forecast import contact_probability

_MOST_EDGES_OF_NODE = 1 << 21  # `chance.py` allows 65,536 outcomes for each of 32 actions
_TRESPASS_PENALTY = 10  # times the largest reward, for entering by chance what the goal forbids


@kernel
def grow(mdp: MdpWorkspace, slot: Slot, margin: int) -> bool:
    """Expand nodes up to `margin` steps past the first payoff. Returns False once no more can be expanded."""
    graph, objective = mdp.graph, mdp.objective
    while mdp.expanded < graph.node_count:
        depth = graph.nodes[mdp.expanded].depth
        if objective.has_deadline and depth >= objective.steps_left:
            break
        if depth >= mdp.payoff_depth + margin:
            _expand_threatened(mdp, slot)
            return True
        if is_out_of_room(mdp):
            break
        is_pursuing = not mdp.is_root_certain and depth < TUNING.pursuit_lookahead
        if mdp.has_found_prize and graph.node_count >= mdp.prize_states and not is_pursuing:
            mdp.prize_depth = min(mdp.prize_depth, depth + 1)
        if not graph.nodes[mdp.expanded].end_choice:
            _expand(mdp, slot, mdp.expanded)
        mdp.expanded += 1
    return False


@kernel
def _expand_threatened(mdp: MdpWorkspace, slot: Slot) -> None:
    """Go on expanding the leaves in which the agent must move to survive, as in a quiescence search.

    A leaf counts as safe, but a patrol that is just behind the agent may leave it no time to turn aside.
    """
    index = mdp.expanded
    while mdp.forecast.steps and index < mdp.graph.node_count and not is_out_of_room(mdp):
        state, cell = mdp.states[index], mdp.states[index].sim.pose >> 2
        is_threatened = contact_probability(mdp.forecast, state.time + 1, cell, cell) >= 1
        if is_threatened and not mdp.graph.nodes[index].end_choice:
            _expand(mdp, slot, index)
        index += 1


@kernel
def is_out_of_room(mdp: MdpWorkspace) -> bool:
    """Whether the graph has reached its limit, or the caller has gone."""
    graph = mdp.graph
    return (
        is_full(mdp)
        or graph.edge_count > MAX_EDGES - _MOST_EDGES_OF_NODE
        or graph.choice_count > MAX_CHOICES - MAX_ACTIONS
        or mdp.problem.stop[0] != 0
    )


@kernel
def _expand(mdp: MdpWorkspace, slot: Slot, index: int) -> None:
    """Add a node's choices. The actions that have no effect of their own share one, which is to wait."""
    graph, problem, state = mdp.graph, mdp.problem, mdp.states[index]
    world, node, waiting = problem.world, graph.nodes[index], MISSING
    place_state(mdp, state)
    node.first_choice = graph.choice_count
    for order in range(world.action_count):
        number = mdp.action_order[order]
        action = world.primitives[number]
        progress = _act(mdp, index, action, NOMINAL)
        is_allowed = not (
            problem.transition.flags & TRESPASSES
            or is_ruled_out(world, problem.transition, mdp.movers)
            or is_blocked_in_fog(problem)
        ) and is_permitted(problem)
        is_idle = is_allowed and progress == state.progress and _has_no_effect(mdp, index)
        if is_idle and waiting != MISSING:
            choice = graph.choices[waiting]
        else:
            waiting = graph.choice_count if is_idle else waiting
            choice = _add_choice(mdp, slot, index, action, progress)
        choice.numbers |= 1 << number
        choice.noise += world.dynamics.noise[number]
        # A step at a wall is never advised as a wait, and neither is a `done` that would end the episode.
        says_done = action == DONE and (problem.task.flags & SAYS_DONE != 0 or slot.setting.done_actions)
        if is_allowed and not choice.is_allowed and not (is_idle and (action == FORWARD or says_done)):
            choice.action, choice.is_allowed = action, choice.target != LEFT_OUT
    node.end_choice = graph.choice_count
    remove_state(mdp, state)


@kernel
def _act(mdp: MdpWorkspace, index: int, action: int, path: int) -> int:
    """Apply the agent's part of a step to a node's state. Returns the goal's progress after it."""
    problem, state = mdp.problem, mdp.states[index]
    begin_transition(problem.grid, problem.transition, state.sim, state.sim.pose)
    problem.transition.draws.path = path
    apply(problem.world, problem.grid, problem.transition, action)
    return advance(problem.task, problem.world, problem.grid, problem.transition, state.progress)


@kernel
def _has_no_effect(mdp: MdpWorkspace, index: int) -> bool:
    transition = mdp.problem.transition
    has_turned = not mdp.ignores_heading and transition.after.pose != mdp.states[index].sim.pose
    return not (
        has_turned
        or transition.after.pose >> 2 != transition.before.pose >> 2
        or transition.rule_count
        or transition.draws.count
        or transition.flags & INTO_FOG
    )


@kernel
def _add_choice(mdp: MdpWorkspace, slot: Slot, index: int, action: int, progress: int) -> Choice:
    """Add the choice of an action, whose nominal outcome `_act` has begun. It is not yet allowed."""
    graph, problem, transition = mdp.graph, mdp.problem, mdp.problem.transition
    choice, graph.choice_count = graph.choices[graph.choice_count], graph.choice_count + 1
    choice.first_edge, choice.is_allowed, choice.action = graph.edge_count, False, action
    choice.reward = choice.noise = choice.stays = choice.loss = choice.cued_reward = choice.numbers = 0
    while True:
        restore_environment(mdp, mdp.states[index])
        cell = transition.after.pose >> 2
        if not mdp.is_exact and mdp.environment.entity_count:
            forget_entities(mdp, slot, cell, graph.nodes[index].depth + 1, True)
        if not _is_complete(mdp, progress):
            finish_step(problem.world, problem.grid, transition, mdp.environment, True)
        if cell != transition.after.pose >> 2:
            progress = advance(problem.task, problem.world, problem.grid, transition, progress)
        _add_outcome(mdp, slot, index, choice, progress, cell)
        undo(problem.grid, transition)
        path = next_path(transition.draws)
        if path == NOMINAL:
            choice.end_edge = graph.edge_count
            return choice
        progress = _act(mdp, index, action, path)


@kernel
def _is_complete(mdp: MdpWorkspace, progress: int) -> bool:
    return progress & CLAUSE_BITS == mdp.problem.task.all_clauses != 0


@kernel
def _add_outcome(mdp: MdpWorkspace, slot: Slot, index: int, choice: Choice, progress: int, cell: int) -> None:
    """Add the problem's transition to a choice: its reward, and an edge if the episode goes on.

    `cell` is where the agent's action left it, before any timer or `tick` rule moved it.
    """
    transition, objective, state = mdp.problem.transition, mdp.objective, mdp.states[index]
    depth, probability = mdp.graph.nodes[index].depth + 1, transition.draws.probability
    discount = objective.discount**transition.cost if transition.cost > 1 else objective.discount
    reward, flags, target = _reward_of(mdp, progress, discount), 0, TERMINAL
    goes_on = not (transition.flags & (EPISODE_OVER | TRESPASSES) or _is_complete(mdp, progress))
    if goes_on and depth > mdp.prize_depth:
        reward = min(reward, objective.step_reward)
    if reward > max(objective.step_reward, 0):
        flags = PAYS | COLLECTS * goes_on
    if goes_on and state.time < mdp.forecast.steps:
        danger, last = (
            contact_probability(mdp.forecast, state.time + 1, state.sim.pose >> 2, cell),
            transition.after.pose >> 2,
        )
        if last != cell:
            danger += (1 - danger) * contact_probability(mdp.forecast, state.time + 1, last, last)
        choice.loss += probability * danger
        choice.reward += probability * danger * _reward_of_contact(mdp)
        probability, goes_on = probability * (1 - danger), danger < 1
    if goes_on:
        if not mdp.is_exact and mdp.environment.entity_count:
            forget_entities(mdp, slot, transition.after.pose >> 2, depth, False)
        target = node_after(mdp, index, progress, reward)
        flags |= _add_edge(mdp, index, choice, target, probability * discount)
        if target == MISSING:
            target, flags, reward = LEFT_OUT, 0, min(reward, objective.step_reward)
    choice.reward += probability * reward
    choice.cued_reward += probability * reward * (flags & PAYS != 0 and transition.flags & CUED != 0)
    choice.loss += probability * (transition.flags & (LOSES | TRESPASSES) != 0)
    mdp.graph.has_losses |= choice.loss > 0
    _note_payoff(mdp, flags, depth)
    if transition.draws.path == NOMINAL:
        choice.target, choice.pose, choice.flags = target, transition.after.pose, flags


@kernel
def _add_edge(mdp: MdpWorkspace, index: int, choice: Choice, target: int, weight: Double) -> int:
    """Add the edge of the problem's transition from a node. Returns the flags of where it leads."""
    graph, transition = mdp.graph, mdp.problem.transition
    edge, graph.edge_count = graph.edges[graph.edge_count], graph.edge_count + 1
    flags, delay = IS_IRREVERSIBLE * (transition.flags & IRREVERSIBLE != 0), SHOWS_NOTHING
    if transition.flags & (INTO_FOG | REVEALS):
        flags, delay = flags | ENDS_PLAN, 0
    if mdp.has_fog:
        delay = min(delay, view_delay(mdp, transition.after.pose))
        flags |= AT_VIEWPOINT * (delay != SHOWS_NOTHING)
    edge.target, edge.flags, edge.delay, edge.weight = (
        target,
        flags & (AT_VIEWPOINT | IS_IRREVERSIBLE),
        delay,
        weight,
    )
    if target == MISSING:
        # The edge leads to a similar state instead. That one may still have a prize which this one has
        # collected, so among prizes it leads to the nominal outcome.
        stand_in = mdp.similar if not mdp.has_prizes else MISSING
        if stand_in == MISSING and transition.draws.path != NOMINAL:
            stand_in = choice.target
        edge.target = index if stand_in < 0 else stand_in
    choice.stays += weight * (edge.target == index and not edge.flags)
    graph.has_viewpoints |= flags & AT_VIEWPOINT != 0
    return flags


@kernel
def _note_payoff(mdp: MdpWorkspace, flags: int, depth: int) -> None:
    """Note the first prize while prizes count, and after that the first outcome that may end a plan."""
    if mdp.has_prizes and depth <= mdp.prize_depth:
        mdp.has_found_prize |= flags & (COLLECTS | AT_VIEWPOINT) != 0
    elif not mdp.is_exact and flags & (PAYS if mdp.has_ending else PAYS | AT_VIEWPOINT):
        mdp.payoff_depth = min(mdp.payoff_depth, depth)


@kernel
def _reward_of_contact(mdp: MdpWorkspace) -> float:
    """What a step is worth in which a forecast entity kills the agent."""
    if mdp.problem.world.dynamics.maximises_return:
        return mdp.forecast.reward + mdp.objective.step_reward
    return -TUNING.loss_penalty


@kernel
def _reward_of(mdp: MdpWorkspace, progress: int, discount: Double) -> float:
    """What the problem's transition is worth. Under the objective "mission", a win is worth 1."""
    transition, objective = mdp.problem.transition, mdp.objective
    harm = TUNING.fog_harm * objective.reward_scale * (transition.flags & INTO_FOG != 0)
    if mdp.problem.world.dynamics.maximises_return:
        return (
            transition.reward
            - harm
            - _TRESPASS_PENALTY * objective.reward_scale * (transition.flags & TRESPASSES != 0)
        )
    if transition.flags & (LOSES | TRESPASSES):
        return -TUNING.loss_penalty
    return discount if transition.flags & WINS or _is_complete(mdp, progress) else -harm
