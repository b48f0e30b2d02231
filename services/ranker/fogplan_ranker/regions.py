"""Cuts a map into rooms and patches of fog."""

from typing import Annotated

from fogplan_core.kernel import kernel
from fogplan_core.limits import MAX_CELLS
from fogplan_core.record import Array, Bytes, Ints, Record
from fogplan_core.world.grid import Grid, traits_of
from fogplan_core.world.tables import DOORWAY, WALKABLE, Tables
from fogplan_core.world.visibility import FOG, SOLID, FogMask

NO_REGION = 0
# What a cell is, beyond FOG and SOLID.
_OPEN, _SHUT = 4, 8


class Region(Record):
    area: int
    on_edge: int  # sides of its cells that lie on the map's edge
    fog_beside: int
    open_doors: int
    shut_doors: int


class Regions(Record):
    kinds: Annotated[Bytes, MAX_CELLS]
    labels: Annotated[Ints, MAX_CELLS]  # walls and doors are in NO_REGION
    parents: Annotated[Ints, MAX_CELLS]
    rows: Annotated[Array[Region], MAX_CELLS]


@kernel
def find_regions(regions: Regions, world: Tables, grid: Grid, mask: FogMask) -> None:
    """Label the map's rooms and its patches of fog. The mask must cover the whole map."""
    kinds = regions.kinds
    for at in range(grid.width * grid.height):
        traits = traits_of(world, grid.cells[at])
        kinds[at] = mask.bits[at] & (FOG | SOLID) | (traits & DOORWAY != 0) * (
            _OPEN if traits & WALKABLE else _SHUT
        )
    for label in range(label_regions(kinds, regions.labels, regions.parents, grid.width, grid.height)):
        row = regions.rows[label]
        row.area = row.on_edge = row.fog_beside = row.open_doors = row.shut_doors = 0
    _add_up(regions, grid.width, grid.height)


@kernel
def label_regions(kinds: Bytes, labels: Ints, parents: Ints, width: int, height: int) -> int:
    """Numbers the patches of kind 0 and of kind 1 from 1 on, and returns one more than the last number.

    It labels runs down each column, and joins those that touch.
    """
    count = parents[NO_REGION] = NO_REGION
    for i in range(width):
        for at in range(i * height, (i + 1) * height):
            continues = at > i * height and kinds[at - 1] == kinds[at]
            if kinds[at] <= FOG and not continues:
                count += 1
                parents[count] = count
            labels[at] = count if kinds[at] <= FOG else NO_REGION
            if (
                i
                and kinds[at] <= FOG
                and kinds[at - height] == kinds[at]
                and not (continues and kinds[at - height - 1] == kinds[at])
            ):
                one, other = _root(parents, count), _root(parents, labels[at - height])
                parents[max(one, other)] = min(one, other)
    patches = 0
    for label in range(count + 1):
        is_root = parents[label] == label
        parents[label], patches = patches if is_root else parents[parents[label]], patches + is_root
    for at in range(width * height):
        labels[at] = parents[labels[at]]
    return patches


@kernel
def _root(parents: Ints, label: int) -> int:
    while parents[label] != label:
        parents[label] = parents[parents[label]]
        label = parents[label]
    return label


@kernel
def _add_up(regions: Regions, width: int, height: int) -> None:
    kinds, labels = regions.kinds, regions.labels
    for i in range(width):
        for j in range(height):
            at = i * height + j
            if labels[at] == NO_REGION:
                continue
            row, own = regions.rows[labels[at]], kinds[at]
            row.area += 1
            row.on_edge += (i == 0) + (i == width - 1) + (j == 0) + (j == height - 1)
            around = (
                kinds[at - height] if i else own,
                kinds[at + height] if i < width - 1 else own,
                kinds[at - 1] if j else own,
                kinds[at + 1] if j < height - 1 else own,
            )
            for near in around:
                row.fog_beside += (near & FOG) * (near != own) * (near < _OPEN)
                row.open_doors += near & _OPEN != 0
                row.shut_doors += near & _SHUT != 0
