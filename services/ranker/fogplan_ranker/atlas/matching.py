"""Infers which mixture components fit the seen map, and where in them the agent started."""

import math
from typing import Annotated

from fogplan_core.kernel import kernel
from fogplan_core.kernel_ops import assign
from fogplan_core.record import Array, Record
from fogplan_core.world.grid import Grid
from fogplan_ranker.atlas.evidence import Evidence
from fogplan_ranker.atlas.mixture import (
    CLASSES,
    COST_OF_A_NAT,
    COSTS_A_CELL,
    FACT_VALUES,
    FACTS,
    IMAGES,
    IMPOSSIBLE,
    START,
    LayoutClass,
    Mixture,
)

_MAX_ALIGNMENTS, _DRAWS = 8192, 24
_NEVER = 1 << 28
# Cells by which a map may overhang its level: a see-through view shows wall beyond the edge.
_MARGIN = 16
# An alignment that costs this much more than the best is dropped.
_BEAM = 9 * COST_OF_A_NAT
# The atlas is rejected if it explains the map worse than the null model by this many nats.
_NULL_MODEL_MARGIN = 4.0


class Alignment(Record):
    """A hypothesis: one component, and the start's position in it."""

    layout_class: int
    first_cell: int  # of the component
    i: int  # the start's column and row on it
    j: int
    cost: int
    weight: float


class Match(Record):
    count: int
    least: int
    alignments: Annotated[Array[Alignment], _MAX_ALIGNMENTS]


@kernel
def is_too_large(mixture: Mixture, grid: Grid) -> bool:
    """Whether there is an atlas, and a map is too large for any layout in it."""
    longest = 0
    for index in range(len(mixture.layout_classes)):
        longest = max(longest, mixture.layout_classes[index].width, mixture.layout_classes[index].height)
    return 0 < longest < max(grid.width, grid.height) - 2 * _MARGIN


@kernel
def match(found: Match, mixture: Mixture, evidence: Evidence, mirrored: bool) -> bool:
    """Fill `found` with a few alignments whose weights add up to 1. False if none fits the evidence.

    They are with the atlas's own layouts, or else with their `mirrored` images.
    """
    found.count, found.least, expected = 0, _NEVER, 0.0
    own = len(mixture.layout_classes) // IMAGES
    for index in range(own * mirrored, own * IMAGES if mirrored else own):
        expected += _align_with_class(found, mixture, evidence, index)
    total = 0.0
    for index in range(found.count):
        alignment = found.alignments[index]
        alignment.weight = mixture.chance_of[min(alignment.cost - found.least, IMPOSSIBLE)]
        total += alignment.weight
    if not found.count:
        return False
    if (
        found.least / COST_OF_A_NAT - math.log(total / expected)
        > _null_model_cost(evidence) + _NULL_MODEL_MARGIN
    ):
        return False
    _resample(found, total)
    return True


@kernel
def _null_model_cost(evidence: Evidence) -> float:
    """The seen cells' negative log likelihood in nats, if drawn independently at their own frequencies."""
    nats = 0.0
    for kind in range(CLASSES):
        nats += evidence.class_counts[kind] * math.log(evidence.count / max(evidence.class_counts[kind], 1))
    return nats


@kernel
def _cost_of_facts(mixture: Mixture, evidence: Evidence, component: int) -> int:
    row = component * (FACT_VALUES + 1)
    total = mixture.facts[row + FACT_VALUES]
    for index in range(FACTS):
        total += mixture.facts[row + evidence.facts[index]]
    return total


@kernel
def _align_with_class(found: Match, mixture: Mixture, evidence: Evidence, index: int) -> float:
    """Add a layout class's alignments within the beam. Returns its joint probability with the facts."""
    layout_class, chance = mixture.layout_classes[index], 0.0
    for component in range(layout_class.components):
        prior = _cost_of_facts(mixture, evidence, layout_class.first_component + component)
        if prior >= IMPOSSIBLE:
            continue
        chance += mixture.chance_of[prior]
        first = layout_class.first_cell + component * layout_class.width * layout_class.height
        for i in range(-evidence.left, layout_class.width - evidence.right):
            for j in range(-evidence.top, layout_class.height - evidence.bottom):
                start = mixture.costs[(first + i * layout_class.height + j) * COSTS_A_CELL + START]
                room = found.least + _BEAM - prior - start
                if start == IMPOSSIBLE or room < 0 or found.count == _MAX_ALIGNMENTS:
                    continue
                cost = _cost_of_cells(mixture, evidence, layout_class, first, i, j, room)
                if cost <= room:
                    alignment = found.alignments[found.count]
                    alignment.layout_class, alignment.first_cell, alignment.i, alignment.j = (
                        index,
                        first,
                        i,
                        j,
                    )
                    alignment.cost, found.count = prior + start + cost, found.count + 1
                    found.least = min(found.least, alignment.cost)
    return chance


@kernel
def _cost_of_cells(
    mixture: Mixture, evidence: Evidence, layout_class: LayoutClass, first: int, i: int, j: int, most: int
) -> int:
    width, height, total = layout_class.width, layout_class.height, 0
    for index in range(evidence.count):
        seen = evidence.cells[index]
        x, y = seen.x + i, seen.y + j
        if 0 <= x < width and 0 <= y < height:
            cost = mixture.costs[(first + x * height + y) * COSTS_A_CELL + seen.kind]
            total += cost
            if cost == IMPOSSIBLE or total > most:
                return most + 1
    return total


@kernel
def _resample(found: Match, total: float) -> None:
    """Systematic resampling, which needs no random number and keeps each share to within a draw."""
    kept, drawn, passed = 0, 0, 0.0
    for index in range(found.count):
        passed += found.alignments[index].weight
        draws = min(int(passed / total * _DRAWS + 0.5), _DRAWS) - drawn
        if draws:
            if kept != index:
                assign(found.alignments[kept], found.alignments[index])
            found.alignments[kept].weight, kept, drawn = draws / _DRAWS, kept + 1, drawn + draws
    found.count = kept
