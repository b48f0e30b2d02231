"""Recorded steps, in the form in which layouts are tested on them."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fogplan.layout.fit import LayoutFit, Scratch, measure_layout
from fogplan_core.errors import InvalidInput
from fogplan_core.inputs import pack_input
from fogplan_core.world.compiling import WorldAdditions, compile_world
from fogplan_core.world.encoding import fill_layout
from fogplan_core.world.model import World
from fogplan_core.world.palette import new_tiles
from fogplan_core.world.rows import Encoding
from fogplan_core.world.tables import Decoder


class Step(NamedTuple):
    """An observation, with the action that led to it."""

    image: NDArray[np.uint8]
    direction: int  # -1 if the observation has none
    action: int  # the environment's number, or -1 if it is unknown


Walk = Sequence[Step]  # consecutive steps of one episode


class Evidence:
    """Some walks, packed for the kernel."""

    def __init__(self, walks: Iterable[Walk]) -> None:
        self.steps: list[Step] = []
        inputs, offset = [], 0
        for walk in walks:
            for index, (image, direction, action) in enumerate(walk):
                shape = dict(zip(("width", "height", "channels"), image.shape, strict=True))
                inputs.append(
                    pack_input(offset=offset, direction=direction, executed=action, ended=not index, **shape)
                )
                offset += image.size
            self.steps += walk
        self.inputs, self.images = b"".join(inputs), b"".join(step.image.tobytes() for step in self.steps)

    @cached_property
    def cells(self) -> NDArray[np.uint8]:
        """Every cell of every image, as [cell, channel], in the channels that all images have."""
        count = min(step.image.shape[2] for step in self.steps)
        return np.concatenate([step.image[..., :count].reshape(-1, count) for step in self.steps])

    @cached_property
    def scratch(self) -> Scratch:
        return Scratch()


class LayoutTest:
    """Tests the layouts that share a world's `channels` on some evidence."""

    def __init__(self, world: World, evidence: Evidence) -> None:
        compiled = compile_world(world, WorldAdditions())
        if compiled.tables.decoder.channel_count <= evidence.cells.shape[1]:
            try:
                if palette := new_tiles(compiled, evidence.cells[np.newaxis]):
                    compiled = compile_world(world, WorldAdditions(compiled.legend.palette + palette))
            except InvalidInput:
                pass  # the kernel counts an image with a tile that it lacks as a contradiction
        self.compiled, self._evidence = compiled, evidence
        self._decoder = Decoder.from_buffer_copy(compiled.tables.decoder)

    def fit(self, encoding: Encoding, most_contradictions: int) -> LayoutFit:
        """The fit of an encoding. It is incomplete if it has more contradictions than that."""
        fill_layout(self._decoder, self.compiled.world, encoding)
        return self.fit_with_agent_at(None, most_contradictions)

    def fit_with_agent_at(self, cell: tuple[int, int] | None, most_contradictions: int) -> LayoutFit:
        """As `fit`, for the last encoding with another `agent`, if one is given."""
        fit, decoder, evidence = LayoutFit(), self._decoder, self._evidence
        if cell:
            decoder.agent_x, decoder.agent_y = cell
        tables, scratch = self.compiled.tables, evidence.scratch
        measure_layout(fit, tables, decoder, evidence.inputs, evidence.images, most_contradictions, scratch)
        return fit
