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
    size: int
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
    """Labels runs down each column, and joins those that touch. The mask must cover the whole map."""
    width, height, kinds, labels, parents, count = (
        grid.width,
        grid.height,
        regions.kinds,
        regions.labels,
        regions.parents,
        0,
    )
    for at in range(width * height):
        traits = traits_of(world, grid.cells[at])
        kinds[at] = mask.bits[at] & (FOG | SOLID) | (traits & DOORWAY != 0) * (
            _OPEN if traits & WALKABLE else _SHUT
        )
    parents[NO_REGION] = NO_REGION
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
    for label in range(count + 1):
        row, parents[label] = regions.rows[label], parents[parents[label]]
        row.size = row.on_edge = row.fog_beside = row.open_doors = row.shut_doors = 0
    _add_up(regions, width, height)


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
            labels[at] = regions.parents[labels[at]]
            if labels[at] == NO_REGION:
                continue
            row, own = regions.rows[labels[at]], kinds[at]
            row.size += 1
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
