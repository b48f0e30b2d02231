"""The world beside the belief, ready to be drawn."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from copy import copy
from typing import Any, NamedTuple

import numpy as np
from minigrid.core.world_object import WorldObj
from minigrid.minigrid_env import MiniGridEnv

from fogplan import Agent
from fogplan.true_grid import decoded
from fogplan_core.belief import Belief, Pose, Purpose
from fogplan_core.belief.drawing import planned_cells
from fogplan_core.belief.value import compiled_world_of
from fogplan_core.errors import InvalidInput
from fogplan_core.planning import Decision
from fogplan_core.ports import X, Y
from fogplan_core.world.compiling import CompiledWorld
from fogplan_core.world.tiles import NOTHING, STOCK, Tile, Tiles
from fogplan_lab.rendering.colours import Rgb
from fogplan_lab.rendering.heat import heat_map
from fogplan_lab.truth import Cell, cell_of

_RULES_SHOWN = 3


class Panel(NamedTuple):
    tiles: Tiles  # [width, height]
    pose: Pose
    hand: int


class Scene(NamedTuple):
    """Cells are those of the panels, which have one size."""

    compiled_world: CompiledWorld  # names the tiles of both panels
    world: Panel | None  # None if the environment has no MiniGrid grid to show
    belief: Panel
    plan: list[Cell]
    scores: dict[Cell, float]  # of the best candidate on each cell, best first
    divergences: list[Cell]  # so far in the episode
    experiments: list[Cell]  # likewise
    captions: list[str]
    heat: dict[Cell, Rgb]  # the colour of the ranker's prediction, for cells still in the fog
    objects: Mapping[Tile, WorldObj]  # the environment's object for each tile that MiniGrid lacks

    @property
    def own_tiles(self) -> list[int]:
        """Those on show that MiniGrid has no picture of."""
        panels = filter(None, (self.world, self.belief))
        return sorted({tile for each in panels for tile in np.unique(each.tiles).tolist() if tile >= STOCK})


class SceneBuilder:
    """Follows one episode. It keeps its marks in the belief's coordinates."""

    def __init__(self, env: Any) -> None:
        self._env = env if isinstance(env, MiniGridEnv) else None
        self._start: Cell | None = None
        self._scores: dict[Cell, float] = {}
        self._heat: dict[Cell, Rgb] = {}
        self._divergences: list[Cell] = []
        self._experiments: list[Cell] = []
        self._last_divergence = ""
        self._objects: dict[Tile, WorldObj] = {}

    def scene(self, belief: Belief, decision: Decision) -> Scene:
        self._note(belief, decision)
        scene = self._uncaptioned(belief, planned_cells(belief, compiled_world_of(belief)))
        action = "abstain" if decision.action is None else scene.compiled_world.actions[decision.action]
        best = "  ".join(f"{score:.2f}" for score in list(self._scores.values())[:5])
        said = f"step {belief.step}, {action}: {decision.reason}"
        return self._captioned(scene, belief, said, best and f"best candidates: {best}")

    def last_scene(self, agent: Agent, observation: Any, action: int, ending: str) -> Scene:
        """The world and the belief after the episode's last action, which led to `observation`."""
        belief = agent.belief
        assert belief is not None
        said = f"step {belief.step + 1}: {ending}"
        # An environment may end on an observation that the agent refuses, such as a blank one.
        with suppress(InvalidInput):
            belief = agent.preview(observation, action).belief
        self._scores, self._heat = {}, {}
        return self._captioned(self._uncaptioned(belief, []), belief, said, "")

    def _uncaptioned(self, belief: Belief, plan: Iterable[Cell]) -> Scene:
        world, compiled_world = self._world(belief)
        (dx, dy), (width, height) = self._frame(belief, world)
        believed = [[belief.chart.at(x - dx, y - dy) for y in range(height)] for x in range(width)]
        pose = belief.pose._replace(x=belief.pose.x + dx, y=belief.pose.y + dy)
        return Scene(
            compiled_world,
            world,
            Panel(np.array(believed, np.uint8), pose, belief.hand),
            [(x + dx, y + dy) for x, y in plan],
            {(x + dx, y + dy): score for (x, y), score in self._scores.items()},
            [(x + dx, y + dy) for x, y in self._divergences],
            [(x + dx, y + dy) for x, y in self._experiments],
            [],
            {(x + dx, y + dy): rgb for (x, y), rgb in self._heat.items() if not belief.chart.at(x, y)},
            self._objects,
        )

    def _note(self, belief: Belief, decision: Decision) -> None:
        if decision.replanned:
            self._scores, self._heat = {}, heat_map(decision.prediction) if decision.prediction else {}
        if decision.ranked:
            candidates, scores = decision.ranked
            for i in np.argsort(-scores, kind="stable"):
                self._scores.setdefault((candidates.item(i, X), candidates.item(i, Y)), scores.item(i))
        for divergence in decision.divergences:
            self._divergences.append((divergence.x, divergence.y))
            self._last_divergence = f"divergence at step {belief.step}: {divergence.detail}"
        purpose, _, x, y = decision.subgoal
        if purpose == Purpose.EXPERIMENT and (x, y) not in self._experiments:
            self._experiments.append((x, y))

    def _world(self, belief: Belief) -> tuple[Panel | None, CompiledWorld]:
        if (env := self._env) is None:
            return None, compiled_world_of(belief)
        tiles, belief = decoded(env.grid.encode(), belief)
        hand, belief = (
            decoded(np.array([env.carrying.encode()]), belief) if env.carrying else ([NOTHING], belief)
        )
        compiled_world, held = compiled_world_of(belief), int(hand[0])
        # MiniGrid lists a grid's objects row by row.
        for number, thing in zip([*tiles.T.flat, held], [*env.grid.grid, env.carrying], strict=True):
            if number >= STOCK and (tile := compiled_world.legend.tiles[number]) not in self._objects:
                self._objects[tile] = copy(thing)  # a copy keeps its state, and frames are drawn later
        return Panel(tiles, Pose(*cell_of(env.agent_pos), int(env.agent_dir)), held), compiled_world

    def _frame(self, belief: Belief, world: Panel | None) -> tuple[Cell, tuple[int, ...]]:
        """Where the belief's origin lies on a panel, and the panel's size."""
        if world is None:
            return (-belief.chart.left, -belief.chart.top), belief.chart.tiles.shape
        self._start = self._start or (world.pose.x, world.pose.y)
        # A lost agent's map has a frame of its own, so it is drawn around the agent.
        around = world.pose.x - belief.pose.x, world.pose.y - belief.pose.y
        return self._start if belief.shelved is None else around, world.tiles.shape

    def _captioned(self, scene: Scene, belief: Belief, *lines: str) -> Scene:
        held = (scene.world or scene.belief).hand
        hand = "nothing" if held == NOTHING else scene.compiled_world.legend.name(held)
        learned = [f"learned: {rule}" for rule in belief.ledger.rules[-_RULES_SHOWN:]]
        task = f"{belief.mission or belief.world.parts.goal}  |  in hand: {hand}"
        return scene._replace(captions=[task, *lines, self._last_divergence, *learned])
