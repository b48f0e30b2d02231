"""Reads an observation as the planner does, and puts all that it shows into words."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fogplan.observations import IMAGE_FIELD
from fogplan.text.places import TERRAIN, Cells, cover, features, name_of, openings, where
from fogplan_core.belief.sensing import READ, Reading, check_input, decode_cells, make_view
from fogplan_core.belief.view import ViewHeader
from fogplan_core.counters import shown_counters
from fogplan_core.errors import InvalidInput
from fogplan_core.inputs import Input
from fogplan_core.observation import Observation
from fogplan_core.world.actions import HEADING_NAMES
from fogplan_core.world.compiling import CompiledWorld, WorldAdditions, compile_world
from fogplan_core.world.model import World
from fogplan_core.world.palette import new_tiles
from fogplan_core.world.tables import ANY, EGOCENTRIC
from fogplan_core.world.tiles import NOTHING


def view_lines(obs: Observation, world: World) -> Iterator[str]:
    """Sentences from which the view could be rebuilt. A cell that none mentions is unseen."""
    compiled_world = _with_tiles_of(obs.image, world)
    seen, cells = _read(obs, compiled_world)
    if seen.direction != ANY:
        yield f"You face {HEADING_NAMES[seen.direction]}."
    if seen.hand != ANY:
        held = "nothing" if seen.hand == NOTHING else name_of(compiled_world.legend.tiles[seen.hand])
        yield f"You hold {held}."
    for name, value in shown_counters(obs.counters, world).items():
        yield f"You have {value} for {name}."
    for tile, area in features(cells):
        yield f"You see {name_of(tile)} {where(area)}."
    for area in openings(cells):
        yield f"You see an opening {where(area)}."
    # Open ground may lie under the agent, and under the things that have been listed.
    ground = {(0, 0), *(at for at, tile in cells.items() if tile.kind not in TERRAIN)}
    for area in cover({at for at, tile in cells.items() if tile.kind == "empty"}, ground):
        yield f"You see open ground {where(area)}."


def _with_tiles_of(image: NDArray[np.uint8], world: World) -> CompiledWorld:
    """The compiled world, with a number for each of the image's tiles."""
    usual = compile_world(world, WorldAdditions())
    if image.shape[2] < usual.tables.decoder.channel_count:
        raise InvalidInput(IMAGE_FIELD, "it has fewer channels than the world's encoding")
    palette = new_tiles(usual, image)
    return compile_world(world, WorldAdditions(palette)) if palette else usual


def _read(obs: Observation, compiled_world: CompiledWorld) -> tuple[ViewHeader, Cells]:
    """The view's header, and the cells that it shows."""
    tables, (width, height, channels) = compiled_world.tables, obs.image.shape
    given, reading, seen = Input(width=width, height=height, channels=channels), Reading(), ViewHeader()
    given.direction = ANY if obs.direction is None else obs.direction
    data: Any = obs.image.tobytes()
    tiles: Any = bytearray(width * height)
    view: Any = bytearray((width + 2) * (height + 2))
    if (
        check_input(tables.decoder, given) != READ
        or decode_cells(tables.decoder, given, data, tiles, reading) != READ
        or make_view(tables, tables.decoder, given, tiles, reading, 0, seen, view) != READ
    ):
        raise InvalidInput(IMAGE_FIELD, "it does not fit the world's encoding; `Agent.act` says why")
    if reading.view != EGOCENTRIC:
        raise InvalidInput(IMAGE_FIELD, "only the agent's own view, which turns with it, can be put in words")
    return seen, {
        (seen.row - index % seen.height, index // seen.height - seen.column): compiled_world.legend.tiles[
            tile
        ]
        for index, tile in enumerate(view)
        if tile
    }
