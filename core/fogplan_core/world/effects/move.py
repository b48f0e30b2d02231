"""Move something: a tile to or from the hand, a tile by one cell, or the agent."""

from collections.abc import Iterator

from fogplan_core.kernel import kernel
from fogplan_core.kernel_ops import assign
from fogplan_core.world.actions import HEADING_NAMES
from fogplan_core.world.effects.base import (
    ABOUT_FACE,
    AGENT,
    AHEAD,
    ASIDE,
    BEYOND,
    HAND,
    OFFSET,
    THIS_CELL,
    TILE_CLASS,
    Keys,
    Operation,
    Relaxed,
    Site,
    phrases,
)
from fogplan_core.world.grid import CARRIED, NOWHERE, TILE, Grid, index_of, place_of, traits_of
from fogplan_core.world.tables import (
    ANY,
    BUMP,
    DROP_ON,
    DROPS,
    ENTER,
    JUMPS,
    LIFT,
    LIFTS,
    MIRRORS,
    PUSHES,
    SLIDES,
    STEP,
    STRIDES,
    TURN,
    WALKABLE,
    Instruction,
    Tables,
    listed_change,
)
from fogplan_core.world.tiles import NOTHING, UNSEEN
from fogplan_core.world.transition import INTO_FOG, Transition, edit

_PHRASES = {
    "pushes": "pushes it on",
    "stride": "covers {} cells",
    "slides": "slides the agent on",
    "carries": "carries the agent {}",
    "lands_on": "moves the agent to {}",
    "offset": "moves the agent by {}",
    "veers": "veers {}",
}
_RIGHT_TURNS = {"right": 1, "back": 2, "left": 3}


def operations(keys: Keys, site: Site) -> Iterator[Operation]:
    # Lifting and dropping are moves too. A rule on those events makes them without a key.
    if site.event == DROP_ON and site.tile == NOTHING:
        yield Operation(DROPS, HAND, THIS_CELL)
    if "pushes" in keys:
        yield Operation(PUSHES, THIS_CELL, BEYOND)
    elif site.event == LIFT and site.holding == NOTHING and (site.is_portable or "hand" not in keys):
        yield Operation(LIFTS, THIS_CELL, HAND)

    if "stride" in keys:
        yield Operation(STRIDES, AGENT, AHEAD, amount=keys["stride"])
    if "slides" in keys or "carries" in keys:
        heading = HEADING_NAMES.index(keys["carries"]) if "carries" in keys else ANY
        yield Operation(SLIDES, AGENT, AHEAD, heading=heading, amount=1)
    if "veers" in keys:
        yield Operation(SLIDES, AGENT, ASIDE, amount=_RIGHT_TURNS[keys["veers"]])
    if "mirrors" in keys:
        yield Operation(MIRRORS, AGENT, ABOUT_FACE)  # a left turn and a half turn make a right turn
    if "offset" in keys:
        yield Operation(JUMPS, AGENT, OFFSET, x=keys["offset"][0], y=keys["offset"][1])
    if "lands_on" in keys:
        yield Operation(
            JUMPS, AGENT, TILE_CLASS, changes=tuple((tile, tile) for tile in site.matching(keys["lands_on"]))
        )


@kernel
def apply(
    world: Tables, grid: Grid, transition: Transition, instruction: Instruction, at: int, beyond: int
) -> None:
    if instruction.target == HAND:
        edit(grid, transition, at, grid.cells[at] & ~CARRIED | transition.after.hand)
        transition.after.hand = NOTHING
    elif instruction.target == THIS_CELL:
        thing = grid.cells[at] & CARRIED
        if instruction.destination == HAND:
            transition.taken = transition.after.hand = thing
        else:
            edit(grid, transition, beyond, grid.cells[beyond] & ~CARRIED | thing)
        edit(grid, transition, at, grid.cells[at] & ~CARRIED | NOTHING)
    elif instruction.destination == ABOUT_FACE:
        transition.after.pose ^= 2
    elif instruction.destination == ASIDE:
        transition.steps_left = max(transition.steps_left, 1)
        transition.step_heading = (transition.step_heading + instruction.amount) & 3
    elif instruction.destination == AHEAD:
        transition.steps_left = max(transition.steps_left, instruction.amount)
        transition.step_heading = (
            transition.step_heading if instruction.heading == ANY else instruction.heading
        )
    else:
        assign(transition.jump, instruction)
        transition.jump_from = at


@kernel
def find_landing(world: Tables, grid: Grid, transition: Transition) -> int:
    """The cell on which the pending jump lands. NOWHERE if it is unseen, or an offset ends on a solid one."""
    jump = transition.jump
    if jump.destination == TILE_CLASS:
        for at in range(grid.width * grid.height):
            if at != transition.jump_from and listed_change(world, jump, grid.cells[at] & TILE) != ANY:
                return at
    else:
        x, y = place_of(grid, transition.after.pose >> 2)
        at = index_of(grid, x + jump.x, y + jump.y)
        if at != NOWHERE and grid.cells[at] & TILE != UNSEEN:
            return at if traits_of(world, grid.cells[at]) & WALKABLE else NOWHERE
    transition.flags |= INTO_FOG
    transition.beyond_x, transition.beyond_y = jump.x, jump.y
    return NOWHERE


def relax(operation: Operation, site: Site, relaxed: Relaxed) -> Relaxed:
    """The relaxed field makes the agent's moves as they are at the start, and takes a pushed tile away."""
    usual_events = {PUSHES: (BUMP,), SLIDES: (ENTER,), JUMPS: (ENTER,), STRIDES: (STEP,), MIRRORS: (TURN,)}
    is_sound = site.event in usual_events.get(operation.flags, (site.event,))
    return relaxed._replace(is_sound=relaxed.is_sound and is_sound)


def describe(keys: Keys) -> Iterator[str]:
    yield from phrases(keys, _PHRASES)
    if "mirrors" in keys:
        yield "goes the other way" if keys["on"] == "turn" else "turns the agent about"
