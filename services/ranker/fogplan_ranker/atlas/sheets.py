"""The atlas: a mixture of layouts, as a checkpoint stores it and as kernels read it.

A sheet is one frame of walls. Each of its pages is a component of the mixture, within which cells are
independent. Cells run column by column, page after page. A cost is a negative log chance in eighths.
"""

from collections.abc import Iterable
from typing import Annotated, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fogplan_core.record import Array, Bytes, Floats, Record

# What a cell is, by its traits.
GROUND, WALL, DOOR, HAZARD, THING, PLACE = range(6)
CLASSES = 6
START, COSTS_A_CELL = CLASSES, CLASSES + 1  # the last cost is that of starting there
# What may be wanted: three kinds of thing that a goal names, and a tool without which it cannot be met.
WANTED_DOOR, WANTED_THING, WANTED_PLACE, WANTED_TOOL = range(4)
WANTS = 4
# What a room's doors say of it. Of several, the last counts; a plain door adds its colour.
COLOURS = 8
NO_DOOR, PLAIN_DOOR = 0, 1
UNHINTED, LOCKED, HINTED, STARTED_IN, CONTEXTS = range(PLAIN_DOOR + COLOURS, PLAIN_DOOR + COLOURS + 5)
# How many values each fact about an episode takes: its first clause's predicate, the kind and colour of
# that clause's subject, the hint on where it is, the number of clauses, and the first heading.
FACT_SIZES = (11, 3, COLOURS + 1, 3, 4, 4)
FACTS, FACT_VALUES = len(FACT_SIZES), sum(FACT_SIZES)
CODE_WIDTH = 16
LONGEST_SIDE = 62
COST_OF_A_NAT, IMPOSSIBLE = 8, 255

Costs = NDArray[np.uint8]


class Atlas(NamedTuple):
    sheets: NDArray[np.int32]  # [sheets, 3]: width, height, pages
    costs: Costs  # [cells, COSTS_A_CELL]; what is IMPOSSIBLE on one page is so on its whole sheet
    wanted: Costs  # [cells, WANTS]
    facts: Costs  # [pages, FACT_VALUES + 1]; the last is the page's own
    odds: NDArray[np.float32]  # [sheets, WANTS, CONTEXTS]: by which a room's doors multiply what it holds
    codes: NDArray[np.float32]  # [sheets, CODE_WIDTH]: by which a network tells the sheets apart

    @classmethod
    def blank(cls, sheets: NDArray[np.int32]) -> "Atlas":
        count, pages, cells = len(sheets), sheets[:, 2].sum(), sheets.prod(axis=1).sum()
        shapes = (cells, COSTS_A_CELL), (cells, WANTS), (pages, FACT_VALUES + 1)
        costs, wanted, facts = (np.zeros(shape, np.uint8) for shape in shapes)
        odds, codes = np.ones((count, WANTS, CONTEXTS), np.float32), np.zeros((count, CODE_WIDTH), np.float32)
        return cls(sheets, costs, wanted, facts, odds, codes)

    def is_sound(self) -> bool:
        """Kernels trust these sizes."""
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


NO_ATLAS = Atlas.blank(np.zeros((0, 3), np.int32))


def costs_of(chances: NDArray[np.floating]) -> Costs:
    with np.errstate(divide="ignore"):
        costs: Costs = np.minimum(np.rint(-COST_OF_A_NAT * np.log(chances)), IMPOSSIBLE).astype(np.uint8)
    return costs


CHANCES = np.append(np.exp(-np.arange(IMPOSSIBLE) / COST_OF_A_NAT), 0).astype(np.float32)


class Chances(Record):
    """Of one cell. What they leave over is the chance of a wall."""

    passable: float
    door: float
    hazard: float
    inside: float  # of the level at all
    wanted: Annotated[Floats, WANTS]


CHANCES_A_CELL = Chances.size() // 4


class Sheet(Record):
    width: int
    height: int
    pages: int
    first_page: int
    first_cell: int


class Book(Record):
    sheets: Array[Sheet]
    costs: Bytes
    facts: Bytes
    chances: Floats  # `Chances` for each cell
    odds: Floats
    codes: Floats
    chance_of: Annotated[Floats, IMPOSSIBLE + 1]


class OpenAtlas:
    """Keeps alive what its `book` points to."""

    def __init__(self, atlas: Atlas) -> None:
        pages, cells = atlas.sheets[:, 2], atlas.sheets.prod(axis=1)
        rows = np.column_stack([atlas.sheets, np.cumsum(pages) - pages, np.cumsum(cells) - cells])
        classes = CHANCES[atlas.costs[:, :CLASSES]]
        classes /= np.maximum(classes.sum(axis=1, keepdims=True), 1e-9)
        passable = classes[:, [GROUND, THING, PLACE]].sum(axis=1)
        chances = [
            passable,
            classes[:, DOOR],
            classes[:, HAZARD],
            np.ones_like(passable),
            CHANCES[atlas.wanted],
        ]
        parts = {name: getattr(atlas, name).ravel() for name in ("costs", "facts", "odds", "codes")}
        self.__setstate__(
            parts | {"sheets": rows.astype(np.int32), "chances": np.column_stack(chances).ravel()}
        )

    def __getstate__(self) -> dict[str, NDArray[Any]]:
        return self._parts

    def __setstate__(self, parts: dict[str, NDArray[Any]]) -> None:
        """A copy must point to its own arrays."""
        self._parts, self.book = parts, Book(chance_of=tuple(CHANCES.tolist()))
        for name, part in parts.items():
            setattr(self.book, name, part)
