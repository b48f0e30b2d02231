"""A world as kernels read it: traits by tile, and ground rules indexed by tile and event."""

from typing import Annotated

from fogplan_core.kernel import kernel
from fogplan_core.limits import MAX_ACTIONS, MAX_CHANNELS, MAX_COUNTERS
from fogplan_core.record import Array, Byte, Bytes, Double, Doubles, Ints, Record, Short, Shorts, Words
from fogplan_core.world.actions import ALL_PRIMITIVES, PRIMITIVES
from fogplan_core.world.tiles import TILE_COUNT

ENTER, BUMP, LIFT, TOGGLE_IT, DROP_ON, NEAR, MEET, STEP, TURN, LEAVE, TICK, SEE, OWN_EVENT = range(13)
_AGENT_EVENTS = "enter", "bump", "lift", "toggle", "drop", "near", "meet", "step", "turn", "leave"
EVENT_NAMES = (*_AGENT_EVENTS, "tick", "see")
# The environment's action number n causes OWN_EVENT + n, if it is one of the world's own.
ON_OWN_CELL = 64  # added to the event of a rule with `underfoot`
UNDERFOOT_EVENTS = STEP, TURN, LEAVE  # their tile is the one that the agent stands on

# Traits. For the events up to LEAVE, bit `event` says that the tile has a rule for that event.
(
    WALKABLE,  # deadly tiles too
    OPAQUE,
    PORTABLE,
    DEADLY,
    ENDS,
    MOVES,
    DOORWAY,
    DRIFTS,
    MAY_MOVE,  # a risk guesses that it moves by itself
    UNDESCRIBED,
    FORBIDDEN,  # the goal says never to enter it
    # The rest follow from the rows.
    IS_EMPTY,  # an empty cell
    IS_WALL,  # a wall
    PLAIN,  # safe ground on which nothing happens
    INERT,  # solid, and nothing ever changes that
    THING,  # anything that a plan may have to do with
    LANDMARK,
    TRANSIENT,  # it may come or go without the map being wrong
    SHUT,  # a toggle or a rule can open it
    LOCK,  # it opens only with something in hand
    TOOL,
    CONTAINER,  # what it becomes cannot be foretold
    WINNING,  # entering it wins
    USEFUL,  # a rule other than the preset's names it
    INGREDIENT,  # a recipe uses it up
) = (1 << bit for bit in range(10, 35))

# Flags of a ground rule. An effect has those of every rule that fired.
(
    LIFTS,
    DROPS,
    PUSHES,
    SLIDES,
    STRIDES,
    JUMPS,
    MIRRORS,
    COLLECTS,  # the tile is taken, though not into the hand
    ADMITS,  # the tile is entered unharmed, whatever its traits
    REVEALS,
    WINS,
    LOSES,
    PLACED,  # it holds on the cell (x, y) alone
    IRREVERSIBLE,  # it may close a route for good: a push, a one-way move, or ground that stops being safe
    LEARNED,  # the monitor wrote it, so it may be wrong
    TIMED,  # it has `after` or `lasts`
    CUED,  # it has a condition on a counter that a `see` rule changes
) = (1 << bit for bit in range(17))
MOVES_AGENT = SLIDES | STRIDES | JUMPS | MIRRORS

ANY, SOMETHING = -1, -2
NEARBY = -1  # in place of a condition's counter: a tile of the type of `low` is within one cell of the agent

# How a tile moves by itself.
STILL, PATROL, CHASE, FLEE, WANDER, UNKNOWN_MOVEMENT = range(6)

# Permits: kinds of action that a search may use only if it is given their bit.
(
    LIFTING,  # these three are what a world's risks can withhold
    TOGGLING,
    OPENING,
    MAY_USE_UP_GOAL_OBJECTS,  # using up, or opening, something that the goal needs as it is
    MAY_RETRY_FAILURES,  # transitions that have failed before
    MAY_RISK_DEATH,  # ground on which chance may kill
    MAY_BE_IRREVERSIBLE,  # rules that are IRREVERSIBLE
) = (1 << bit for bit in range(7))
RISK_PERMITS = LIFTING | TOGGLING | OPENING
ALL_PERMITS = (
    RISK_PERMITS | MAY_USE_UP_GOAL_OBJECTS | MAY_RETRY_FAILURES | MAY_RISK_DEATH | MAY_BE_IRREVERSIBLE
)


class Instruction(Record):
    """One use of a primitive effect. Each primitive reads the operands that it needs."""

    flags: int
    primitive: Short  # an index into PRIMITIVE_EFFECTS
    target: Short  # what it acts on
    destination: Short  # where that goes
    tile: Short
    heading: Short
    amount: Short
    x: Short
    y: Short
    counter: Short  # an index into `SimState.counters`, or a bit of `SimState.paid`
    first_change: int  # its slice of `Tables.changes`
    end_change: int
    reward: Double


class Condition(Record):
    """The values that a rule needs a counter to have. Both ends are included."""

    counter: Short
    low: Short
    high: Short


class GroundRule(Record):
    """A rule for single tiles: a trigger, conditions, and instructions. ANY is no condition, or no effect."""

    flags: int
    source: Short  # which of the world's rules, learned ones first, it came from; ANY for a trait's
    event: Short
    tile: Short

    holding: Short  # SOMETHING is any full hand
    beside: Short
    side: Short
    count: Short  # the least value of the unnamed counter, for the relaxation; it is a condition too
    x: Short  # with PLACED, the only cell on which it holds
    y: Short
    first_condition: int  # its slice of `Tables.conditions`
    end_condition: int
    period: int
    chance: Double

    first_instruction: int  # its slice of `Tables.instructions`
    first_delayed: int  # those from here on run `after` actions later
    end_instruction: int
    after: Short
    lasts: Short  # 0 if its changes stay

    # What the delete relaxation takes its effects to be.
    becomes: Short
    hand: Short
    beside_becomes: Short
    adds: Short  # to the unnamed counter
    first_change: int  # a slice of `Tables.changes`, for cells elsewhere
    end_change: int


class Change(Record):
    """A tile, and what an instruction makes of it."""

    tile: Byte
    becomes: Byte


CODE_SLOTS = 2048
AGENT_TILE, NO_TILE = 256, -1
AUTO, EGOCENTRIC, NORTH_UP, MAP = range(4)
VIEW_NAMES = "auto", "egocentric", "north up", "map"


class Layer(Record):
    """A channel that is not 0 where one class of tiles lies."""

    channel: int
    code: int  # what the class says of the cell's code
    mask: int  # the bits that it says


class Decoder(Record):
    """A hash table from an image's numbers to tiles, with the image's layout."""

    transposed: bool
    shows_hand: bool
    view: int  # AUTO, EGOCENTRIC, NORTH_UP or MAP
    agent_x: int  # its cell in a window, or ANY
    agent_y: int
    shades: bool  # unseen cells look empty, so what is hidden must be worked out
    channel_count: int  # the fewest that an image may have
    type_channel: int  # ANY if there is none, as for the next four
    colour_channel: int
    state_channel: int
    ground_channel: int
    agent_channel: int
    marks_heading: bool  # the agent's channel holds its direction
    empty_code: int
    layer_count: int
    layers: Annotated[Array[Layer], MAX_CHANNELS]
    headings: Annotated[Bytes, 4]
    masks: Annotated[Ints, 256]  # by type: which bits of `type | colour << 8 | state << 16` count
    codes: Annotated[Ints, CODE_SLOTS]  # an open-addressed table, each a masked code plus one
    tiles: Annotated[Shorts, CODE_SLOTS]


class Dynamics(Record):
    """What a world says of rewards, chance, time, entities and counters."""

    maximises_return: bool  # otherwise the objective is to meet the goal
    is_stochastic: bool  # an action or a rule has several outcomes; entities are not counted here
    # Its only departures from classical planning are that moves go astray, and that entities get in the way.
    is_determinisable: bool
    has_uniform_chance: bool  # no chance depends on the ground, so it matters only near a hazard
    has_ticks: bool
    has_cues: bool  # it has a `see` rule
    heading_matters: bool  # False if every action is a compass move, or is indifferent to the heading
    max_steps: int  # or 0
    cycle: int  # steps after which every `period` begins again at once
    delay_states: int  # an estimate of how many values timers, `cycle` and draining counters can take
    longest_countdown: int  # the greatest maximum of a counter that a `tick` rule lowers
    counter_count: int  # with the unnamed one
    step_reward: Double
    action_noise: Double
    best_ending: Double  # the most that an action which ends the episode can pay
    best_prize: Double  # the same, for one that does not
    noise: Annotated[Doubles, MAX_ACTIONS]  # by action number: the probability that it replaces the one sent
    counter_start: Annotated[Shorts, MAX_COUNTERS + 1]
    counter_max: Annotated[Shorts, MAX_COUNTERS + 1]
    # The value from which no condition can tell one value of the counter from a higher one, now or later.
    counter_ceiling: Annotated[Shorts, MAX_COUNTERS + 1]
    movement: Annotated[Bytes, TILE_COUNT]
    speed: Annotated[Doubles, TILE_COUNT]
    reward: Annotated[Doubles, TILE_COUNT]
    is_slippery: Annotated[Bytes, TILE_COUNT]  # a rule about it moves the agent by chance
    is_prize: Annotated[Bytes, TILE_COUNT]  # it pays, or a rule about it does, without ending the episode
    is_ending: Annotated[Bytes, TILE_COUNT]  # the same, by ending the episode


class Tables(Record):
    """A compiled world."""

    traits: Annotated[Words, TILE_COUNT]
    first_rule: Annotated[Shorts, TILE_COUNT + 1]
    rules: Array[GroundRule]
    instructions: Array[Instruction]
    conditions: Array[Condition]
    changes: Array[Change]
    events: int  # a bit for each event up to LEAVE that any rule has
    flags: int  # of all rules
    usual_moves: bool  # left, right and forward, and a step on plain ground does nothing more
    relaxable: bool  # the relaxed field reaches all that any plan does
    has_remote_effects: bool  # a rule changes tiles that no plan may reach
    single_steps: bool  # no rule takes the agent further than one cell
    turns_freely: bool  # both left and right
    eventful_steps: bool  # a step may change the world
    has_experiments: bool  # some tile is worth an experiment
    has_undescribed_tiles: bool  # the episode has met a type that nobody has described
    has_recipes: bool
    has_movers: bool
    counts: bool  # some rule has a condition on the unnamed counter
    has_underfoot_rules: bool
    is_dynamic: bool  # it is planned as a Markov decision process; see `dynamics`
    is_hierarchical: bool  # it is dynamic, and the hierarchical planner takes that process's place
    tile_count: int
    rule_count: int  # before grounding, with the learned ones
    stand_in: int  # the tile that stands for the unknown content of a hidden hand
    idle: int  # the environment's number of the most harmless action
    move_count: int
    moves: Annotated[Bytes, PRIMITIVES]  # the actions that may change the pose and nothing else
    numbers: Annotated[Shorts, ALL_PRIMITIVES]  # the environment's number of each primitive, or ANY
    action_count: int
    primitives: Annotated[Bytes, MAX_ACTIONS]  # by the environment's number
    cost: Annotated[Bytes, TILE_COUNT]
    worth: Annotated[Bytes, TILE_COUNT]  # the most that one such tile can add to the counter
    family: Annotated[Bytes, TILE_COUNT]  # an id that the states of one thing share
    kind: Annotated[Bytes, TILE_COUNT]  # an id that the colours of one type share
    colour: Annotated[Bytes, TILE_COUNT]
    stock: Annotated[Bytes, TILE_COUNT]  # the stock tile that it is most like
    underfoot: Annotated[Bytes, TILE_COUNT]  # what it must be, if the agent stands on it
    risky: Annotated[Bytes, TILE_COUNT]  # the permits that govern it
    forbidden: Annotated[Bytes, TILE_COUNT]  # a bit for each event that the goal rules out
    experiment_mask: Annotated[Bytes, TILE_COUNT]  # a bit for each event that is worth an experiment
    exhaustible: Annotated[Bytes, TILE_COUNT]  # a bit for each event that uses the tile up for good
    no_return: Annotated[Bytes, TILE_COUNT]  # to move off it may be irreversible, and so to enter it may be
    # A rule asks for it in hand, or for the count that it is used up for. That rule's tile may be unseen.
    prerequisite: Annotated[Bytes, TILE_COUNT]
    decoder: Decoder
    dynamics: Dynamics


@kernel
def listed_change(world: Tables, instruction: Instruction, tile: int) -> int:
    """What an instruction's list of changes makes of a tile, or ANY if the tile is not in it."""
    for index in range(instruction.first_change, instruction.end_change):
        if world.changes[index].tile == tile:
            return world.changes[index].becomes
    return ANY
