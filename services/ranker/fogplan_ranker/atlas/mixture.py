"""The atlas's parameters, as a checkpoint stores them and as kernels read them.

A layout class is a set of levels with the same size and fixed walls. Each class has mixture components,
within which cells are independent. Cells run column by column, component after component. A cost is a
negative log probability, in eighths of a nat.
"""

from collections.abc import Iterable
from typing import Annotated, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fogplan_core.record import Array, Bytes, Floats, Record

# Cell classes, which follow from a tile's traits.
GROUND, WALL, DOOR, HAZARD, THING, PLACE = range(6)
CLASSES = 6
START, COSTS_A_CELL = CLASSES, CLASSES + 1  # the last cost is that of starting there
# Kinds of target: three that a goal may name, and a tool that it needs.
WANTED_DOOR, WANTED_THING, WANTED_PLACE, WANTED_TOOL = range(4)
WANTS = 4
# A room's context, from its doors. The highest that applies counts; a plain door adds its colour.
COLOURS = 8
NO_DOOR, PLAIN_DOOR = 0, 1
UNHINTED, LOCKED, HINTED, STARTED_IN, CONTEXTS = range(PLAIN_DOOR + COLOURS, PLAIN_DOOR + COLOURS + 5)
# How many values each fact about an episode takes: its first clause's predicate, the kind and colour of
# that clause's subject, the hint on where it is, the number of clauses, and the first heading.
FACT_SIZES = (11, 3, COLOURS + 1, 3, 4, 4)
FACTS, FACT_VALUES = len(FACT_SIZES), sum(FACT_SIZES)
CODE_WIDTH = 16
LONGEST_SIDE = 62
IMAGES = 4  # of a layout: itself, and mirrored along either axis or both
COST_OF_A_NAT, IMPOSSIBLE = 8, 255

Costs = NDArray[np.uint8]


class Atlas(NamedTuple):
    """The arrays that a checkpoint stores, under these names."""

    sheets: NDArray[np.int32]  # a row for each layout class: width, height, components
    costs: Costs  # [cells, COSTS_A_CELL]; an IMPOSSIBLE holds for the whole layout class
    wanted: Costs  # [cells, WANTS]
    facts: Costs  # [components, FACT_VALUES + 1]; the last is the component's prior
    odds: NDArray[np.float32]  # [classes, WANTS, CONTEXTS]: odds ratio of a target, by room context
    codes: NDArray[np.float32]  # [classes, CODE_WIDTH]: each class's embedding, for the network

    @classmethod
    def blank(cls, sheets: NDArray[np.int32]) -> "Atlas":
        count, components, cells = len(sheets), sheets[:, 2].sum(), sheets.prod(axis=1).sum()
        shapes = (cells, COSTS_A_CELL), (cells, WANTS), (components, FACT_VALUES + 1)
        costs, wanted, facts = (np.zeros(shape, np.uint8) for shape in shapes)
        odds, codes = np.ones((count, WANTS, CONTEXTS), np.float32), np.zeros((count, CODE_WIDTH), np.float32)
        return cls(sheets, costs, wanted, facts, odds, codes)

    def is_sound(self) -> bool:
        """Whether the arrays' shapes and types agree. Kernels index them without bounds checks."""
        sheets = self.sheets
        if sheets.dtype != np.int32 or sheets.shape[1:] != (3,) or (sheets < 1).any():
            return False
        if (sheets[:, :2] > LONGEST_SIDE).any() or sheets.prod(
            axis=1
        ).sum() != self.costs.size // COSTS_A_CELL:
            return False
        pairs: Iterable[tuple[Any, Any]] = zip(self, Atlas.blank(sheets), strict=True)
        alike = all((own.shape, own.dtype) == (due.shape, due.dtype) for own, due in pairs)
        return alike and bool((self.odds >= 0).all())

    def mirrored(self, across: bool, down: bool) -> "Atlas":
        """The atlas of the same layouts with east and west swapped, or north and south, or both."""
        cells, first = [np.zeros(0, int)], 0
        for width, height, components in self.sheets.tolist():
            numbers = first + np.arange(components * width * height).reshape(components, width, height)
            cells.append(numbers[:, :: -1 if across else 1, :: -1 if down else 1].ravel())
            first += numbers.size
        order, facts = np.concatenate(cells), self.facts.copy()
        headings = facts[:, FACT_VALUES - 4 : FACT_VALUES]
        headings[:] = headings[:, [2 * across, 1 + 2 * down, 2 - 2 * across, 3 - 2 * down]]
        return self._replace(costs=self.costs[order], wanted=self.wanted[order], facts=facts)


NO_ATLAS = Atlas.blank(np.zeros((0, 3), np.int32))


def costs_of(chances: NDArray[np.floating]) -> Costs:
    """Quantise probabilities to costs."""
    with np.errstate(divide="ignore"):
        costs: Costs = np.minimum(np.rint(-COST_OF_A_NAT * np.log(chances)), IMPOSSIBLE).astype(np.uint8)
    return costs


CHANCES = np.append(np.exp(-np.arange(IMPOSSIBLE) / COST_OF_A_NAT), 0).astype(np.float32)


class Chances(Record):
    """One cell's probabilities. That of a wall is `inside` less the first three."""

    passable: float
    door: float
    hazard: float
    inside: float  # that the cell lies within the level
    wanted: Annotated[Floats, WANTS]


CHANCES_A_CELL = Chances.size() // 4


class LayoutClass(Record):
    width: int
    height: int
    components: int
    first_component: int
    first_cell: int


class Mixture(Record):
    """An `Atlas` as kernels read it. Its own layout classes come first, and then their mirror images."""

    layout_classes: Array[LayoutClass]
    costs: Bytes
    facts: Bytes
    chances: Floats  # `Chances` for each cell
    odds: Floats
    codes: Floats
    chance_of: Annotated[Floats, IMPOSSIBLE + 1]


class CompiledAtlas:
    """Builds the `mixture` record for an atlas, and keeps the arrays that it points to alive."""

    def __init__(self, atlas: Atlas) -> None:
        images = [atlas.mirrored(across, down) for across in (False, True) for down in (False, True)]
        atlas = Atlas._make(map(np.concatenate, zip(*images, strict=True)))
        components, cells = atlas.sheets[:, 2], atlas.sheets.prod(axis=1)
        rows = np.column_stack([atlas.sheets, np.cumsum(components) - components, np.cumsum(cells) - cells])
        classes = CHANCES[atlas.costs[:, :CLASSES]]
        classes /= np.maximum(classes.sum(axis=1, keepdims=True), 1e-9)
        passable = classes[:, [GROUND, THING, PLACE]].sum(axis=1)
        wanted = CHANCES[atlas.wanted]
        chances = [passable, classes[:, DOOR], classes[:, HAZARD], np.ones_like(passable), wanted]
        parts = {name: getattr(atlas, name).ravel() for name in ("costs", "facts", "odds", "codes")}
        self.__setstate__(
            parts | {"layout_classes": rows.astype(np.int32), "chances": np.column_stack(chances).ravel()}
        )

    def __getstate__(self) -> dict[str, NDArray[Any]]:
        return self._parts

    def __setstate__(self, parts: dict[str, NDArray[Any]]) -> None:
        """Build the record from the arrays, so that a copy points to its own."""
        self._parts, self.mixture = parts, Mixture(chance_of=tuple(CHANCES.tolist()))
        for name, part in parts.items():
            setattr(self.mixture, name, part)
