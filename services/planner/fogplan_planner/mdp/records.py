"""The records in which a Markov decision process is built and solved.

A node is a state, without the time. It has a choice, which is a state-action pair, for each of its actions
that differ in effect. A choice has an edge for each outcome after which the episode goes on; its nominal
outcome is the one in which every random draw goes the likelier way. Nodes are numbered in breadth-first order
from the root, which is the belief's state; only a few leaves are expanded out of turn.

A prize is a reward after which the episode goes on, and an ending is one after which it does not. A viewpoint
is a pose that would show unseen cells, and earns an exploration bonus.
"""

from typing import Annotated

from fogplan_core.goal.task import Task
from fogplan_core.limits import MAX_ACTIONS, MAX_ENTITIES, MAX_TIMERS
from fogplan_core.record import LINK, Array, Byte, Bytes, Double, Ints, Pool, Record, Short, Word
from fogplan_core.world.entities import Entity
from fogplan_core.world.environment import Environment
from fogplan_core.world.state import SimState
from fogplan_core.world.timers import Timer
from fogplan_core.world.transition import MAX_EDITS, Edit
from fogplan_core.world.visibility import FogMask
from fogplan_planner.mdp.hash_map import HashMap, Item
from fogplan_planner.search.records import MAX_POSES, Problem
from fogplan_planner.tracking.forecast import Forecast

MAX_STATES = 1 << 17
MAX_CHOICES, MAX_EDGES, MAX_POLICY_ROWS, MAX_PARTS = 1 << 20, 3 << 21, 1 << 22, 1 << 21
TERMINAL, LEFT_OUT = -1, -2  # in place of a node

# Flags of an outcome.
(
    AT_VIEWPOINT,  # it shows unseen cells
    IS_IRREVERSIBLE,  # it may close a route for good
    PAYS,  # it wins, or has a positive reward
    COLLECTS,  # it pays, and the episode goes on
    ENDS_PLAN,  # what follows depends on an unseen cell
) = (1 << bit for bit in range(5))

# The widths of a graph: what it takes for a state to be novel. See `states.py`.
NARROW, LONG, WIDE, UNPRUNED = range(4)


class Edge(Record):
    target: int
    flags: Byte
    delay: Byte  # with AT_VIEWPOINT: the `view_delay` of the pose that it leads to
    weight: Double  # its probability, discounted


class Choice(Record):
    first_edge: int
    end_edge: int
    reward: Double  # expected, from this step
    noise: Double  # the probability that the environment takes it, whatever was sent
    stays: float  # the weight of its edges that lead back to its own node
    loss: float  # the probability that this step loses the episode
    cued_reward: float  # the part of `reward` that a cue, which has not been seen, may change
    numbers: Word  # a bit for each of the environment's actions that it stands for
    # The nominal outcome.
    target: int
    pose: int
    flags: Short
    action: Byte  # the primitive to advise
    is_allowed: bool  # otherwise only noise takes it


class Node(Record):
    first_choice: int
    end_choice: int  # a node without choices is taken to wait until the episode ends
    depth: int  # the fewest steps from the root


class PolicyRow(Record):
    """One node's solution, for one number of steps left."""

    value: float
    risk: float  # the probability of losing the episode
    choice: int  # or TERMINAL if it has none


class Graph(Record):
    """A Markov decision process, with its solution. The arrays lie outside it, so that a copy is small."""

    index: HashMap  # from a state's key to its node
    node_count: int
    choice_count: int
    edge_count: int
    nodes: Array[Node]
    choices: Array[Choice]
    edges: Array[Edge]
    has_viewpoints: bool
    has_losses: bool

    is_stationary: bool  # the solution is the same for any number of steps left
    horizon: int  # steps left at the root
    sweeps: int  # how many were made. With more steps left than this, the solution is the last sweep's
    kept_sweeps: int  # `policy` has this many of the last, as a ring
    policy: Array[PolicyRow]  # at `(sweep - 1) % kept_sweeps * node_count + node`


class FullState(Record):
    """All of a node's state. Its slices are of the `MdpWorkspace`'s arrays."""

    sim: SimState
    progress: int
    clock: int
    first_edit: int  # the cells in which its map, without the entities, differs from the root's
    end_edit: int
    first_entity: int
    end_entity: int
    first_timer: int
    end_timer: int
    map_hash: Word  # of that map
    histogram_hash: Word  # of how many tiles of each kind that map has, prizes aside
    last_edit: int  # the cell that changed last, on the path by which it was first reached
    gained: Double  # the return on that path
    time: int  # steps from the root, up to the end of the forecast
    ignores_prizes: bool  # it lies past the workspace's `prize_depth`


class Value(Record):
    """What value iteration knows of one node."""

    value: Double
    base: Double  # the value without any exploration bonus
    risk: Double
    survival: Double  # the greatest probability of staying alive, as far as the graph reaches


class Objective(Record):
    """What is maximised."""

    discount: Double
    step_reward: Double
    best_ending: Double  # the most that the end of the episode may pay
    unseen_ending: Double  # the value, from a viewpoint, of an ending that it reveals
    unseen_prize: Double
    reward_scale: Double  # the largest reward, by which tolerances and penalties are scaled
    action_noise: Double
    steps_left: int
    has_deadline: bool  # `steps_left` falls with each step; otherwise the horizon recedes
    awaits_cue: bool  # a `see` rule may yet change what pays


class HashMapMemory(Record):
    items: Annotated[Array[Item], MAX_STATES]
    slots: Annotated[Ints, 4 * MAX_STATES]


class MdpWorkspace(Record):
    """The scratch memory in which one thread builds and solves graphs."""

    problem: Annotated[Problem, LINK]  # its grid is that of the node being expanded
    mask: Annotated[FogMask, LINK]
    task: Task  # the goal, with a number for "all"
    objective: Objective
    environment: Environment
    forecast: Forecast
    graph: Graph

    # What the map is like.
    has_fog: bool
    has_hazards: bool
    has_prizes: bool
    is_all_in_view: bool
    has_ending: bool  # what the goal needs has been seen, or a tile that pays for ending the episode
    ignores_heading: bool
    movers: int  # the traits of the tiles that the agent must not collide with
    action_order: Annotated[Bytes, MAX_ACTIONS]  # those that may serve as a wait come first
    views: Annotated[Bytes, MAX_POSES]  # by pose, once it has been worked out: see `viewpoints.py`

    # The result.
    has_plan: bool  # the solution has given a plan
    is_worth_caching: bool

    # The expansion.
    is_exact: bool  # it follows every entity, and has no forecast
    width: int
    has_pruned: bool  # it has left a state out
    # Prizes multiply the states. So once the graph has this many, and has reached a prize or a viewpoint,
    # `prize_depth` is set, and prizes past that depth are left to a later replan.
    prize_states: int
    has_found_prize: bool
    prize_depth: int
    follows_hazards: bool  # it follows a deadly entity that moves by chance
    forgets_patrols: bool  # a patrol's heading is unknown, so patrols are followed only for the lookahead
    is_root_certain: bool  # every entity that is followed is predictable
    most_states: int
    expanded: int
    solved_nodes: int  # these first nodes have values from a stationary solution of a shallower graph
    payoff_depth: int  # the fewest steps to a win or, if none is in sight, to a viewpoint
    buckets: HashMap  # from a state's coarse key to the node that has collected the most
    similar: int  # the node whose state is like the one that was last left out
    edit_count: int
    entity_count: int
    timer_count: int

    states: Annotated[Array[FullState], MAX_STATES + 1]
    edits: Annotated[Array[Edit], 2 * MAX_PARTS + MAX_EDITS]
    entities: Annotated[Array[Entity], MAX_PARTS + MAX_ENTITIES]
    timers: Annotated[Array[Timer], MAX_PARTS + MAX_TIMERS]
    values: Annotated[Array[Value], 2 * MAX_STATES]  # those of even and of odd sweeps, in turn for each node

    # The memory that `graph` and `buckets` point to.
    nodes: Annotated[Array[Node], MAX_STATES]
    choices: Annotated[Array[Choice], MAX_CHOICES]
    edges: Annotated[Array[Edge], MAX_EDGES]
    policy: Annotated[Array[PolicyRow], MAX_POLICY_ROWS]
    index_memory: HashMapMemory
    bucket_memory: HashMapMemory


def _link_parts(mdp: MdpWorkspace) -> None:
    graph = mdp.graph
    graph.nodes, graph.choices, graph.edges, graph.policy = (
        mdp.nodes,
        mdp.choices,
        mdp.edges,
        mdp.policy,
    )
    for table, memory in ((graph.index, mdp.index_memory), (mdp.buckets, mdp.bucket_memory)):
        table.items, table.slots = memory.items, memory.slots


MDP_WORKSPACES = Pool(MdpWorkspace, _link_parts)
