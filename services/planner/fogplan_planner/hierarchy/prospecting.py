"""Exploration for particular tiles. An unseen cell is as likely to hold one as its surroundings suggest.

Summed-area tables give, for any window, the known cells and those of the sought tiles' habitats.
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


class Prospect(Record):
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
def begin_prospect(prospect: Prospect) -> None:
    prospect.score, prospect.end, prospect.has_sums = UNREACHED, NO_MOTIVE, False


@kernel
def seek(prospect: Prospect, terrain: Terrain, index: int, score: int) -> None:
    """Look for an operator's tile. A much better score replaces what was sought so far."""
    domain, kind = terrain.domain, terrain.domain.kinds[terrain.domain.operators[index].tile]
    if score > prospect.score + TUNING.reward_bonus:
        return
    if score < prospect.score - TUNING.reward_bonus:
        prospect.is_anywhere = False
        for tile in range(domain.tile_count):
            prospect.habitat[tile] = 0
    if score < prospect.score:
        prospect.score, prospect.end = score, index
    prospect.is_anywhere |= not kind.has_habitat
    for tile in range(1, domain.tile_count):
        if kind.habitat[tile] or (not kind.has_habitat and kind.movement != STILL):
            prospect.habitat[tile] |= 1 if kind.movement == STILL else 2


@kernel
def search_effort(prospect: Prospect, terrain: Terrain, slot: Slot, pose: int) -> int:
    """The steps that the search is expected to take from a pose on; UNREACHED if that reveals nothing."""
    if not prospect.has_sums:
        _fill_sums(prospect, terrain, slot)
    i, j = (pose >> 2) // terrain.height, (pose >> 2) % terrain.height
    counts = _window_sum(prospect, terrain, i, j)
    known = counts >> _KNOWN & _COUNT
    unseen = (2 * prospect.reach_x + 1) * (2 * prospect.reach_y + 1) - known
    stale = counts >> _STALE & _COUNT
    if not prospect.sees_window:
        unseen *= terrain.tiles[front_of(pose, terrain.height)] == UNSEEN
        stale = 0
    likelihood = 1.0 if prospect.is_anywhere else (counts >> _HABITAT & _COUNT) / max(known, 1)
    gain = unseen * max(likelihood, TUNING.least_likelihood) + stale * TUNING.stale_weight
    return min(int(TUNING.exploration_effort / gain), TUNING.idle_score // 2) if gain else UNREACHED


@kernel
def _fill_sums(prospect: Prospect, terrain: Terrain, slot: Slot) -> None:
    seen, height, cells = slot.seen, terrain.height, slot.now.grid.cells
    across, along = min(seen.column, seen.width - 1 - seen.column), min(seen.row, seen.height - 1 - seen.row)
    prospect.reach_x, prospect.reach_y = (across, along) if slot.now.state.heading & 1 else (along, across)
    is_occluded = slot.now.state.episode_flags & SAW_OCCLUSION
    prospect.sees_window = slot.step_state.reading.view == NORTH_UP and not is_occluded
    if not prospect.sees_window:
        prospect.reach_x = prospect.reach_y = across
    stale_before, prospect.has_sums = slot.now.state.step - TUNING.stale_after, True
    for i in range(terrain.width):
        column = 0
        for at in range(i * height, (i + 1) * height):
            tile = terrain.ground[at]
            if tile != UNSEEN:
                habitat = prospect.habitat[tile]
                is_stale = habitat >> 1 != 0 and cells[at] >> SEEN < stale_before
                column += 1 << _KNOWN | (habitat != 0) << _HABITAT | is_stale << _STALE
            prospect.sums[at] = column + (prospect.sums[at - height] if i else 0)


@kernel
def _window_sum(prospect: Prospect, terrain: Terrain, i: int, j: int) -> Word:
    """The map's first row and column are unseen, so they can stand for all that lies before them."""
    sums, height = prospect.sums, terrain.height
    left, right = (
        max(i - prospect.reach_x - 1, 0) * height,
        min(i + prospect.reach_x, terrain.width - 1) * height,
    )
    top, bottom = max(j - prospect.reach_y - 1, 0), min(j + prospect.reach_y, height - 1)
    return sums[right + bottom] - sums[left + bottom] - sums[right + top] + sums[left + top]
