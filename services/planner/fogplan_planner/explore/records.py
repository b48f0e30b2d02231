"""The records that exploration and experiments work in."""

from typing import Annotated

from fogplan_core.engine.slot import Candidate
from fogplan_core.record import LINK, Array, Bytes, Ints, Record, Words
from fogplan_core.world.tables import MEET
from fogplan_core.world.tiles import TILE_COUNT
from fogplan_core.world.visibility import FogMask
from fogplan_planner.search.records import MAX_POSES, Problem, Relaxation, Search, Solver


class Viewpoints(Record):
    """The poses from which fog can be seen, before the best are kept as candidates."""

    count: int
    found: Annotated[Array[Candidate], MAX_POSES]  # nearest first
    worth: Annotated[Words, MAX_POSES]  # of each of those, when there are too many to rank
    top: Annotated[Words, 64]  # the greatest worths, in descending order
    best_in_square: Annotated[Ints, MAX_POSES]  # by square of the map and heading: an index into `found`
    gains: Annotated[Ints, MAX_POSES]  # by pose: the fog that it shows
    on_the_way: Annotated[Ints, MAX_POSES]  # by pose: the fog that the route to it shows


class Explorer(Record):
    """Lists the candidates for exploration."""

    problem: Annotated[Problem, LINK]
    relaxation: Annotated[Relaxation, LINK]
    mask: FogMask
    viewpoints: Viewpoints


class Experiments(Record):
    """Chooses the next experiment."""

    problem: Annotated[Problem, LINK]
    relaxation: Annotated[Relaxation, LINK]
    search: Annotated[Search, LINK]
    solver: Annotated[Solver, LINK]
    subjects: Annotated[Bytes, TILE_COUNT]  # the tiles that are within reach, or can be made
    # By event, tile and second tile: a bit for each side from which that has been tried.
    tested: Annotated[Bytes, (MEET + 2) * TILE_COUNT * TILE_COUNT]
    # For checking that two tiles can both be made: what is left of each tile, and a stack of what is needed.
    stock: Annotated[Bytes, TILE_COUNT]
    ingredients: Annotated[Ints, 128]
