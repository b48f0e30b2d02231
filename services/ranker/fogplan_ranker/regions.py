"""Cuts a chart into rooms and patches of fog."""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from fogplan_core.actions import AHEAD_X, AHEAD_Y
from fogplan_core.kernel import kernel, wide
from fogplan_core.sight import FOG, SOLID, Outlook
from fogplan_core.tiles import DOORS, OPEN_DOOR, Tiles

Labels: TypeAlias = NDArray[np.int32]

# Columns of a region: its cells, those of them on the chart's edge, and what borders it.
SIZE, ON_EDGE, FOG_BESIDE, OPEN_DOORS, SHUT_DOORS = range(5)
NO_REGION = 0


@kernel
def find_regions(tiles: Tiles, bits: Outlook) -> tuple[Labels, Labels]:
    """A label for each cell, and a row for each label. Walls and doors are in NO_REGION."""
    width, height = tiles.shape
    labels = np.zeros((width, height), np.int32)
    regions = np.empty((width * height + 1, SHUT_DOORS + 1), np.int32)
    stack = np.empty(width * height, np.int64)
    label = NO_REGION
    for column in range(regions.shape[1]):
        regions[label, column] = 0
    for seed in range(width * height):
        i, j = seed // height, seed % height
        if labels[i, j] or bits[i, j] & SOLID or DOORS >> (tiles[i, j] >> 3) & 1:
            continue
        label, like = label + 1, bits[i, j]
        for column in range(regions.shape[1]):
            regions[label, column] = 0
        labels[i, j], stack[0], size = label, seed, 1
        while size:
            size -= 1
            i, j = stack[size] // height, stack[size] % height
            regions[label, SIZE] += 1
            for heading in range(4):
                x, y = i + AHEAD_X[heading], j + AHEAD_Y[heading]
                if not (0 <= x < width and 0 <= y < height):
                    regions[label, ON_EDGE] += 1
                    continue
                kind = wide(tiles[x, y]) >> 3
                if DOORS >> kind & 1:
                    regions[label, OPEN_DOORS if kind == OPEN_DOOR else SHUT_DOORS] += 1
                elif bits[x, y] != like:
                    regions[label, FOG_BESIDE] += bits[x, y] & FOG
                elif not labels[x, y]:
                    labels[x, y], stack[size] = label, x * height + y
                    size += 1
    return labels, regions
