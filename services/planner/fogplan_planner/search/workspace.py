"""The scratch memory of one thread. It holds one search problem at a time, and nothing between steps."""

from typing import Annotated

from fogplan_core.belief.slot import Candidate, Setting, State, StepState
from fogplan_core.goal.task import Task
from fogplan_core.limits import MAX_CELLS, MAX_CLAUSES, MAX_GROUND_RULES, MAX_PLAN_LENGTH
from fogplan_core.record import LINK, Array, Bytes, Ints, Pool, Record, Shorts, Word, Words
from fogplan_core.world.apply import Edit, Effect
from fogplan_core.world.grid import Grid
from fogplan_core.world.tables import MEET, Tables
from fogplan_core.world.tiles import TILE_COUNT
from fogplan_core.world.visibility import FogMask

STATES = 4 * MAX_CELLS
UNREACHED = 1 << 28
ABSENT = -1
MAX_NODES, SOURCES, MAX_LINKS = 1 << 19, 32, 64
_OPERATORS = MAX_GROUND_RULES + 2 * TILE_COUNT

# How much a search may try.
NARROW = 0  # the things on the relaxed route, and a few places to drop
WIDE = 1  # every thing, and more places to drop
FULL = 2  # every interaction: finds a plan if there is one
EXACT = 3  # the same with no heuristic: finds a shortest plan

FOUND, NO_PLAN, GAVE_UP = range(3)  # the last: out of budget, room or time


class Field(Record):
    """Distances over (cell, heading). Ties go to forward, then left, then right."""

    reached: int
    steps: Annotated[Ints, STATES]  # or FAR
    predecessor: Annotated[Ints, STATES]
    order: Annotated[Ints, STATES]  # the states as they left the queue


class Fact(Record):
    """Where the relaxation first came to something, or NOT_YET, and after how many steps."""

    state: int
    steps: int


class Operator(Record):
    """A ground rule whose tile the relaxation has come to."""

    rule: int
    fired: bool
    finished: bool
    site: Fact
    via: Fact  # where its tool is fetched from, unless that is in hand


class Way(Record):
    """How one event alters a class of tiles."""

    operator: int
    extra_cost: int
    then: int  # the way that clears what this one leaves, or NOT_YET
    via: Fact


class Relaxation(Record):
    """What can be had when nothing is ever lost or in the way for good."""

    operator_count: int
    waiting_count: int
    product_count: int
    link_count: int
    max_counter: int  # the most that the tally can come to
    winner: int  # an operator
    fog_move_state: int  # the nearest state from which a move ends in fog
    changed: bool
    cleared: bool
    met: Annotated[Bytes, TILE_COUNT]  # a bit for each event that the search may cause on such a tile,
    alters: Annotated[Bytes, TILE_COUNT]  # for each that has a way,
    clears: Annotated[Bytes, TILE_COUNT]  # and for each whose way lets the agent pass
    achiever: Annotated[Shorts, TILE_COUNT]  # the operator that first made such a tile, or NOT_YET
    on_map: Annotated[Array[Fact], TILE_COUNT]
    held: Annotated[Array[Fact], TILE_COUNT]
    products: Annotated[Bytes, TILE_COUNT]
    links: Annotated[Ints, 2 * MAX_LINKS]  # pairs of cells that a jump joins
    ways: Annotated[Array[Way], 8 * TILE_COUNT]
    operators: Annotated[Array[Operator], _OPERATORS]
    waiting: Annotated[Ints, 4 * STATES]  # state * 4 + the heading of a tile that cannot be passed yet


class Node(Record):
    """A search state, and the interaction that led to it. Its cells are its parent's, but for its edits."""

    parent: int
    origin: int  # the state in which the action is taken
    action: int
    state: int
    counter: int
    progress: int
    cost: int
    heuristic: int
    tile: int  # what the action is done to, or puts down
    first_edit: int
    last_edit: int
    hand: Word
    grid_hash: Word  # of all edits on the way here
    key: Word


class Search(Record):
    want: int  # clauses
    breadth: int
    budget: int
    capacity: int
    weight: int
    spent: int
    generated: int
    heap_size: int
    best: int  # the cheapest node that meets them, or 0
    loaded: int  # the node whose cells the grid holds
    edit_count: int
    asked: int  # a bit for each action that a clause asks for by itself
    drops_anywhere: bool  # a clause may be met by a drop that is next to nothing
    drops: int  # that this expansion may still make in the open,
    tight_drops: int  # and where they block a way
    listed_count: int
    notable_count: int
    source_count: int
    made_tiles: Annotated[Shorts, 2 * MAX_CLAUSES]  # for a clause's two things: the product meant, if any
    helps: Annotated[Bytes, TILE_COUNT]  # tiles that the relaxed plan uses
    todo: Annotated[Ints, 64]
    is_listed: Annotated[Bytes, MAX_CELLS]
    listed: Annotated[Ints, MAX_CELLS]  # every cell that has been of note in this search
    notable: Annotated[Ints, MAX_CELLS]  # those that are in the loaded node
    source_of: Annotated[Bytes, MAX_CELLS]  # one plus a cell's row in `distances`, or 0
    distances: Annotated[Shorts, SOURCES * MAX_CELLS]
    heap: Annotated[Words, MAX_NODES + 1]
    known: Annotated[Ints, 2 * MAX_NODES]
    chain: Annotated[Ints, MAX_NODES]
    nodes: Annotated[Array[Node], MAX_NODES]
    edits: Annotated[Array[Edit], 2 * MAX_NODES]


class Route(Record):
    """A plan that has been found."""

    length: int
    purpose: int
    end: int  # a state
    tile: int
    at: int
    actions: Annotated[Bytes, MAX_PLAN_LENGTH]  # the last first


class Viewpoints(Record):
    count: int
    top: Annotated[Words, 64]
    gains: Annotated[Ints, STATES]
    on_the_way: Annotated[Ints, STATES]
    worth: Annotated[Words, STATES]
    found: Annotated[Array[Candidate], STATES]


class GoalMasks(Record):
    """The tags of what the goal asks for, which no risk withholds."""

    to_lift: int
    to_toggle: int
    to_enter: int
    needed: int
    to_keep_shut: int
    to_win: bool
    movers_expected: bool
    movers: int  # traits


class Workspace(Record):
    world: Annotated[Tables, LINK]
    setting: Annotated[Setting, LINK]
    task: Annotated[Task, LINK]  # the episode's goal, or an auxiliary one
    stop: Bytes  # set by another thread when the caller has gone
    loaded_slot: int  # one plus the index of the slot whose problem this holds, or 0
    grid: Grid  # the map, with marks
    start: int
    counter: int
    hand: Word
    permits: int
    barred_flags: int  # a rule with any of these flags may not be used
    restrictions: int  # how many marks they left
    exhaustive: bool  # the relaxed field misses nothing that a plan could reach, and searches are complete
    reduced_budget: bool  # the search has failed before and little has changed, so it gets few nodes
    budget: int  # what is left of the step's
    gave_up: bool
    thing_count: int
    nearest: Annotated[Ints, 2 * MAX_CLAUSES]
    goal_masks: GoalMasks
    blank_step_state: StepState
    blank_state: State
    auxiliary_goal: Task
    preparatory_goal: Task
    effect: Effect
    trial: Effect  # an action that is being priced,
    saved_state: State  # and the state before it
    route: Route
    cells: Annotated[Words, MAX_CELLS]
    things: Annotated[Ints, MAX_CELLS]
    rooms: Annotated[Words, MAX_CELLS]
    frame: Annotated[Bytes, MAX_CELLS]
    eventful: Annotated[Bytes, STATES]  # a move from this state of the exact field changes the world
    queue: Annotated[Ints, 8 * STATES]
    heap: Annotated[Words, 8 * STATES]
    heap_size: int
    queue_size: int
    relaxed: Field
    exact: Field
    relaxation: Relaxation
    search: Search
    mask: FogMask
    viewpoints: Viewpoints
    subjects: Annotated[Bytes, TILE_COUNT]  # of experiments
    instances: Annotated[Bytes, TILE_COUNT]
    tested: Annotated[Bytes, (MEET + 2) * TILE_COUNT * TILE_COUNT]


WORKSPACES = Pool(Workspace)
