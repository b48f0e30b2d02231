"""The world beside the belief, ready to be drawn."""

from typing import Any, NamedTuple

import numpy as np

from fogplan_core.world.actions import ACTION_NAMES
from fogplan_core.belief import Belief, Pose
from fogplan_core.belief.drawing import planned_cells
from fogplan_core.planning import Decision
from fogplan_core.ports import X, Y
from fogplan_core.world.tiles import Tiles
from fogplan_lab.truth import Cell, cell_of, true_tiles


class Scene(NamedTuple):
    """Everything is in the world's coordinates; both maps are [width, height]."""

    world: Tiles
    pose: Pose
    hand: Any  # the simulator's object, or None
    believed: Tiles
    believed_pose: Pose
    plan: list[Cell]
    scores: dict[Cell, float]  # of the best candidate on each cell, best first
    divergences: list[Cell]  # so far in the episode
    captions: list[str]


class SceneBuilder:
    """Follows one episode."""

    def __init__(self, world: Any) -> None:
        self._world = world
        self._start: Cell | None = None
        self._scores: dict[Cell, float] = {}
        self._divergences: list[Cell] = []
        self._last_divergence = ""

    def scene(self, belief: Belief, decision: Decision) -> Scene:
        world = self._world
        pose = _pose(world)
        self._start = self._start or (pose.x, pose.y)
        # A lost agent's map has a frame of its own, so it is drawn around the agent.
        dx, dy = self._start if belief.shelved is None else (pose.x - belief.pose.x, pose.y - belief.pose.y)

        if decision.replanned:
            self._scores = {}
        if decision.ranked:
            candidates, scores = decision.ranked
            for i in np.argsort(-scores, kind="stable"):
                self._scores.setdefault(
                    (candidates.item(i, X) + dx, candidates.item(i, Y) + dy), scores.item(i)
                )
        for divergence in decision.divergences:
            self._divergences.append((divergence.x + dx, divergence.y + dy))
            self._last_divergence = f"divergence at step {belief.step}: {divergence.detail}"

        believed = [
            [belief.chart.at(x - dx, y - dy) for y in range(world.height)] for x in range(world.width)
        ]
        action = "abstain" if decision.action is None else ACTION_NAMES[decision.action]
        best = "  ".join(f"{score:.2f}" for score in list(self._scores.values())[:5])
        self._last = Scene(
            true_tiles(world),
            pose,
            world.carrying,
            np.array(believed, np.uint8),
            belief.pose._replace(x=belief.pose.x + dx, y=belief.pose.y + dy),
            [(x + dx, y + dy) for x, y in planned_cells(belief)],
            self._scores,
            list(self._divergences),
            [
                _task(world),
                f"step {belief.step}, {action}: {decision.reason}",
                best and f"best candidates: {best}",
                self._last_divergence,
            ],
        )
        return self._last

    def last_scene(self, ending: str) -> Scene:
        """The world after the episode's last action, beside the belief that chose it."""
        world = self._world
        return self._last._replace(
            world=true_tiles(world),
            pose=_pose(world),
            hand=world.carrying,
            plan=[],
            scores={},
            captions=[_task(world), f"step {world.step_count}: {ending}", "", self._last_divergence],
        )


def _pose(world: Any) -> Pose:
    return Pose(*cell_of(world.agent_pos), int(world.agent_dir))


def _task(world: Any) -> str:
    held = world.carrying
    return f"{world.mission}  |  in hand: {f'{held.color} {held.type}' if held else 'nothing'}"
