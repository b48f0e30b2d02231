"""The records that the search works in, from the narrowest to the widest.

A `Problem` is what is to be solved. A `Relaxation` estimates it, a `Search` is one A* run over it, and a
`Solver` runs several of those. Each links to the ones before it, so a kernel takes only the widest it needs.
A pose is `cell * 4 + heading`, and a "thing" is any tile other than an empty cell or a plain wall.
"""

from typing import Annotated

from fogplan_core.engine.slot import Setting
from fogplan_core.goal.task import Task
from fogplan_core.limits import MAX_CELLS, MAX_CLAUSES, MAX_GROUND_RULES, MAX_PLAN_LENGTH
from fogplan_core.record import LINK, Array, Bytes, Ints, Record, Shorts, Word, Words
from fogplan_core.world.grid import Grid
from fogplan_core.world.state import SimState
from fogplan_core.world.tables import Tables
from fogplan_core.world.tiles import TILE_COUNT
from fogplan_core.world.transition import Edit, Transition
from fogplan_planner.search.journal import Journal

MAX_POSES = 4 * MAX_CELLS
MAX_NODES = 1 << 19
MAX_DISTANCE_SOURCES = 32
MAX_LINKS = 64
MAX_SITES = 32
MAX_NEEDS = 1 << 16
UNREACHED = 1 << 28  # in place of a distance
ABSENT = -1  # in place of a pose or an index

# A search's breadth: how much it prunes.
NARROW = 0  # it uses the things on the relaxed route, and a few places to drop
WIDE = 1  # it uses every thing, and more places to drop
FULL = 2  # it is complete: it finds a plan if there is one
EXACT = 3  # it is complete and has no heuristic: it finds a shortest plan

# How a search ends. GAVE_UP is out of nodes, memory or time.
FOUND, NO_PLAN, GAVE_UP = range(3)


class Places(Record):
    """What is needed to match descriptions by place, such as "the nearest ball" or "the key on your left"."""

    nearest: Annotated[Ints, 2 * MAX_CLAUSES]  # by description: the distance of the nearest thing that fits
    rooms: Annotated[Words, MAX_CELLS]  # by cell: a bit for each kind of room that it lies in
    flood_stack: Annotated[Ints, MAX_CELLS]
    surroundings: Annotated[Bytes, MAX_CELLS]  # by thing, for the memory task: room, hallway or unknown
    seen_in_room: Annotated[Bytes, TILE_COUNT]  # by tile or type, for the memory task


class GoalMasks(Record):
    """The tags of the things that the goal asks for. No risk withholds an action on those."""

    to_lift: int
    to_toggle: int
    to_enter: int
    needed: int  # by any clause that is not yet met
    to_keep_shut: int
    to_win: bool  # a clause that is due asks for a rule that wins
    movers_expected: bool
    movers: int  # the traits of the tiles that are taken to move by themselves


class Problem(Record):
    """A start state, a goal, and a copy of the map on which what may not be used is marked."""

    world: Annotated[Tables, LINK]
    setting: Annotated[Setting, LINK]
    task: Annotated[Task, LINK]  # the episode's goal, or an auxiliary one
    loaded_slot: int  # one plus the index of the slot whose candidates were listed from this problem, or 0
    start: SimState
    grid: Grid
    cells: Annotated[Words, MAX_CELLS]  # the grid's memory
    thing_count: int
    things: Annotated[Ints, MAX_CELLS]  # the cells that hold a thing
    places: Places

    permits: int
    barred_flags: int  # a rule with any of these flags may not be used
    restrictions: int  # how many marks the permits left on the grid
    goal_masks: GoalMasks
    exhaustive: bool  # the relaxed field misses nothing that a plan could reach, and searches are complete
    budget: int  # nodes that this step may still spend
    stop: Bytes  # another thread sets its one byte when the caller has gone
    transition: Transition  # the transition that was last attempted


class Field(Record):
    """A distance field: shortest paths from one pose to all others. Ties go to forward, left, then right."""

    reached: int  # how many poses it has expanded
    order: Annotated[Ints, MAX_POSES]  # those poses, nearest first
    steps: Annotated[Ints, MAX_POSES]  # by pose; UNREACHED if it has no path
    predecessor: Annotated[Ints, MAX_POSES]
    eventful: Annotated[Bytes, MAX_POSES]  # by pose: a move from it changes more than the pose
    # The open list: a queue for the moves that cost one step, and a heap for dearer ones.
    queue_size: int
    queue: Annotated[Ints, 8 * MAX_POSES]
    heap_size: int
    heap: Annotated[Words, 8 * MAX_POSES]


class Fact(Record):
    """The pose at which the relaxation first achieved something, or ABSENT, and the steps to there."""

    pose: int
    steps: int


class Operator(Record):
    """A ground rule whose tile the relaxation has reached."""

    rule: int
    fired: bool  # its preconditions have been achieved
    finished: bool  # firing it again can achieve nothing new
    site: Fact  # where it is applied
    via: Fact  # where its tool is fetched from, unless that is in hand


class Way(Record):
    """How one event alters one tile: the operator, and what it adds to the cost of passing that tile."""

    operator: int
    extra_cost: int
    then: int  # the way that clears the tile which this one leaves, or ABSENT
    via: Fact  # what must be visited first


class Relaxation(Record):
    """The delete relaxation: what can be reached, held and made if nothing is ever lost or in the way."""

    problem: Annotated[Problem, LINK]
    field: Field  # it also passes the tiles that some operator clears
    on_map: Annotated[Array[Fact], TILE_COUNT]  # by tile: one can be faced
    held: Annotated[Array[Fact], TILE_COUNT]  # by tile: one can be held
    achiever: Annotated[Shorts, TILE_COUNT]  # by tile: the operator that first made one, or ABSENT
    product_count: int
    products: Annotated[Bytes, TILE_COUNT]  # the tiles that have an achiever
    max_counter: int  # an upper bound on the counter
    winner: int  # the first operator that wins the episode, or ABSENT
    fog_move_pose: int  # the nearest pose from which a move ends in fog, or ABSENT

    operator_count: int
    operators: Annotated[Array[Operator], MAX_GROUND_RULES + 2 * TILE_COUNT]
    # By tile, a bit for each event that:
    met: Annotated[Bytes, TILE_COUNT]  # has had its operators listed
    alters: Annotated[Bytes, TILE_COUNT]  # has a way
    clears: Annotated[Bytes, TILE_COUNT]  # has a way that lets the agent pass
    ways: Annotated[Array[Way], 8 * TILE_COUNT]  # at `tile * 8 + event`
    changed: bool  # a fact is new since the operators were last fired
    cleared: bool  # a tile has become passable since then
    waiting_count: int
    waiting: Annotated[Ints, 4 * MAX_POSES]  # `pose * 4 + heading` of each step at a tile not yet passable
    link_count: int
    links: Annotated[Ints, 2 * MAX_LINKS]  # pairs of cells that a jump joins

    # The relaxed plan for the clauses that are being solved.
    made_tiles: Annotated[Shorts, 2 * MAX_CLAUSES]  # by description: the product that will fit it, or ABSENT
    relevant_tiles: Annotated[Bytes, TILE_COUNT]  # by tile: the relaxed plan uses it
    need_count: int
    needs: Annotated[Ints, MAX_NEEDS + 1]  # a stack of poses to reach, and of complemented tiles to obtain


class Node(Record):
    """A search state, and the interaction that led to it. Its cells are its parent's, but for its edits."""

    parent: int
    origin: int  # the pose in which the action is taken
    action: int
    tile: int  # what the action is done to, or puts down
    state: SimState
    progress: int
    cost: int  # g
    heuristic: int  # h
    first_edit: int
    last_edit: int
    grid_hash: Word  # of all edits on the way here
    key: Word  # of the whole state


class Route(Record):
    """A plan that has been found."""

    length: int
    actions: Annotated[Bytes, MAX_PLAN_LENGTH]  # the last first
    purpose: int
    end: int  # the pose in which it ends
    tile: int  # what it is for,
    at: int  # and that tile's cell
    # Scratch for a route that follows a distance field.
    poses: Annotated[Ints, MAX_POSES]
    state: SimState  # after the actions so far
    journal: Journal


class Leg(Record):
    """A part of a plan: a walk, and then an action that changes more than the pose or makes progress."""

    start: int  # this and the next are the walk's poses
    end: int
    moves: int
    action: int
    progress: int  # after that action


class Deliveries(Record):
    """What the heuristic knows of things that must be pushed onto places. See `deliveries.py`."""

    are_needed: bool  # by the relaxed plan
    roles: Annotated[Bytes, TILE_COUNT]
    has_reusable_sites: bool  # a site may take more than one delivery
    site_count: int
    sites: Annotated[Ints, MAX_CELLS]
    # By cell, the fewest pushes: one row to the nearest site, and then a row for each of the first sites.
    pushes: Annotated[Shorts, (MAX_SITES + 1) * MAX_CELLS]
    queue: Annotated[Ints, MAX_CELLS]
    # For the state that is being estimated.
    cargo: Annotated[Ints, MAX_CELLS]
    is_frozen: Annotated[Bytes, MAX_CELLS]
    nearest: Annotated[Ints, MAX_CELLS]  # by cargo: the pushes to its nearest site
    further: Annotated[Ints, MAX_SITES]  # by site: the fewest pushes beyond those that would fill it


class Search(Record):
    """One A* search over interactions."""

    problem: Annotated[Problem, LINK]
    relaxation: Annotated[Relaxation, LINK]
    want: int  # a bit for each clause to meet
    breadth: int
    weight: int  # of the heuristic
    budget: int  # nodes that it may spend, at either level
    spent: int
    capacity: int  # nodes that it may generate
    generated: int
    best: int  # the cheapest node that meets the clauses, or 0
    route: Route

    nodes: Annotated[Array[Node], MAX_NODES]
    edit_count: int
    edits: Annotated[Array[Edit], 2 * MAX_NODES]
    heap_size: int
    heap: Annotated[Words, MAX_NODES + 1]  # the open list
    known: Annotated[Ints, 2 * MAX_NODES]  # a hash table from a state's key to its cheapest node
    dominated: Annotated[Words, MAX_NODES // 2]  # the keys of such states; a newer may replace an older

    # The node that is being expanded.
    loaded: int  # the problem's grid holds its cells
    chain: Annotated[Ints, MAX_NODES]  # its ancestors
    field: Field  # from its state, by the moves that change only the pose
    asked: int  # a bit for each action that a clause asks for by itself
    drops_anywhere: bool  # a clause may be met by a drop that is next to nothing
    drops: int  # how many more it may make on open ground,
    tight_drops: int  # and where they block a route

    # Cells are notable if the goal or the relaxed plan has a use for them.
    listed_count: int
    listed: Annotated[Ints, MAX_CELLS]  # those that have been notable in any node
    is_listed: Annotated[Bytes, MAX_CELLS]
    notable_count: int
    notable: Annotated[Ints, MAX_CELLS]  # those that are notable in the loaded node

    # The heuristic's cell-to-cell distances, computed once for each source.
    source_count: int
    source_of: Annotated[Bytes, MAX_CELLS]  # one plus a cell's row in `distances`, or 0
    distances: Annotated[Shorts, MAX_DISTANCE_SOURCES * MAX_CELLS]
    distance_queue: Annotated[Ints, MAX_CELLS + 1]
    tour: Annotated[Ints, 64]  # the counted things that an estimate has visited
    open_needs: Annotated[Ints, 128]  # the tiles that an estimate has still to obtain
    deliveries: Deliveries


class Solver(Record):
    """Runs searches of growing breadth, for the episode's goal and for auxiliary goals."""

    problem: Annotated[Problem, LINK]
    relaxation: Annotated[Relaxation, LINK]
    search: Annotated[Search, LINK]
    reduced_budget: bool  # the search has failed before and little has changed, so it gets few nodes
    gave_up: bool  # a complete search ran out of budget in this step
    auxiliary_goal: Task  # such as reaching a viewpoint, or making an experiment
    preparatory_goal: Task  # a first part of another goal: making an ingredient, or clearing a corridor
    instances: Annotated[Bytes, TILE_COUNT]  # by tile: how many are on the map or in hand
