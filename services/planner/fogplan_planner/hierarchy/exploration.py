"""Scores poses for exploration, by how many of the cells that they reveal may hold a wanted tile.

A tile's habitat is the tiles of its trait `among`. The chance that an unseen cell holds the tile is taken
to be the share of habitat among the known cells in view of the pose. Summed-area tables give those counts.
"""

from typing import Annotated

from fogplan_core.kernel import kernel
from fogplan_core.limits import MAX_CELLS
from fogplan_core.record import Bytes, Record, Word, Words
from fogplan_core.world.episode_flags import SAW_OCCLUSION
from fogplan_core.world.grid import SEEN, front_of
from fogplan_core.world.tables import NORTH_UP
from fogplan_core.world.tiles import TILE_COUNT, UNSEEN
from fogplan_planner.hierarchy.domain import STILL
from fogplan_planner.hierarchy.motives import NO_MOTIVE
from fogplan_planner.hierarchy.routes import UNREACHED
from fogplan_planner.hierarchy.terrain import Terrain
from fogplan_planner.hierarchy.tuning import TUNING
from fogplan_planner.slot import Slot

# One word holds three counts of cells, which begin at these bits.
_KNOWN, _HABITAT, _STALE = 0, 20, 40
_COUNT = (1 << 20) - 1


class Exploration(Record):
    """What the agent is looking for."""

    score: int  # as a target's, without the way or the search itself; UNREACHED if nothing is sought
    end: int  # the operator that wants the first of those tiles
    is_anywhere: bool  # one of them has no habitat
    habitat: Annotated[Bytes, TILE_COUNT]  # 1 for a tile among which one is found; 2 if that one moves
    has_sums: bool
    sees_window: bool  # the view is a window in which nothing is hidden,
    reach_x: int  # and reaches this far
    reach_y: int
    sums: Annotated[Words, MAX_CELLS]


@kernel
def begin_exploration(exploration: Exploration) -> None:
    exploration.score, exploration.end, exploration.has_sums = UNREACHED, NO_MOTIVE, False


@kernel
def seek(exploration: Exploration, terrain: Terrain, index: int, score: int) -> None:
    """Explore for an operator's tile too. A much better score replaces the rest; a much worse is ignored."""
    domain, kind = terrain.domain, terrain.domain.kinds[terrain.domain.operators[index].tile]
    if score > exploration.score + TUNING.reward_bonus:
        return
    if score < exploration.score - TUNING.reward_bonus:
        exploration.is_anywhere = False
        for tile in range(domain.tile_count):
            exploration.habitat[tile] = 0
    if score < exploration.score:
        exploration.score, exploration.end = score, index
    exploration.is_anywhere |= not kind.has_habitat
    for tile in range(1, domain.tile_count):
        if kind.habitat[tile] or (not kind.has_habitat and kind.movement != STILL):
            exploration.habitat[tile] |= 1 if kind.movement == STILL else 2


@kernel
def search_effort(exploration: Exploration, terrain: Terrain, slot: Slot, pose: int) -> int:
    """The steps that the search is expected to take from a pose on; UNREACHED if that reveals nothing."""
    if not exploration.has_sums:
        _fill_sums(exploration, terrain, slot)
    i, j = (pose >> 2) // terrain.height, (pose >> 2) % terrain.height
    counts = _window_sum(exploration, terrain, i, j)
    known = counts >> _KNOWN & _COUNT
    unseen = (2 * exploration.reach_x + 1) * (2 * exploration.reach_y + 1) - known
    stale = counts >> _STALE & _COUNT
    if not exploration.sees_window:
        unseen *= terrain.tiles[front_of(pose, terrain.height)] == UNSEEN
        stale = 0
    likelihood = 1.0 if exploration.is_anywhere else (counts >> _HABITAT & _COUNT) / max(known, 1)
    gain = unseen * max(likelihood, TUNING.least_likelihood) + stale * TUNING.stale_weight
    return min(int(TUNING.exploration_effort / gain), TUNING.idle_score // 2) if gain else UNREACHED


@kernel
def _fill_sums(exploration: Exploration, terrain: Terrain, slot: Slot) -> None:
    seen, height, cells = slot.seen, terrain.height, slot.now.grid.cells
    across, along = min(seen.column, seen.width - 1 - seen.column), min(seen.row, seen.height - 1 - seen.row)
    exploration.reach_x, exploration.reach_y = (
        (across, along) if slot.now.state.heading & 1 else (along, across)
    )
    is_occluded = slot.now.state.episode_flags & SAW_OCCLUSION
    exploration.sees_window = slot.step_state.reading.view == NORTH_UP and not is_occluded
    if not exploration.sees_window:
        exploration.reach_x = exploration.reach_y = across
    stale_before, exploration.has_sums = slot.now.state.step - TUNING.stale_after, True
    for i in range(terrain.width):
        column = 0
        for at in range(i * height, (i + 1) * height):
            tile = terrain.ground[at]
            if tile != UNSEEN:
                habitat = exploration.habitat[tile]
                is_stale = habitat >> 1 != 0 and cells[at] >> SEEN < stale_before
                column += 1 << _KNOWN | (habitat != 0) << _HABITAT | is_stale << _STALE
            exploration.sums[at] = column + (exploration.sums[at - height] if i else 0)


@kernel
def _window_sum(exploration: Exploration, terrain: Terrain, i: int, j: int) -> Word:
    """The packed counts of the cells in view of column i and row j.

    The map's first row and column are unseen, so they can stand for all that lies before them.
    """
    sums, height = exploration.sums, terrain.height
    left, right = (
        max(i - exploration.reach_x - 1, 0) * height,
        min(i + exploration.reach_x, terrain.width - 1) * height,
    )
    top, bottom = max(j - exploration.reach_y - 1, 0), min(j + exploration.reach_y, height - 1)
    return sums[right + bottom] - sums[left + bottom] - sums[right + top] + sums[left + top]
