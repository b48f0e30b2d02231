"""Gives each episode its own rules, which its mission states: "the red floor burns; reach the goal"."""

import re

from minigrid.core.grid import Grid
from minigrid.core.mission import MissionSpace
from minigrid.core.world_object import Floor, Goal
from minigrid.minigrid_env import MiniGridEnv

from fogplan import Agent, World

COLOURS = "red", "blue", "yellow"


class BurningFloor(MiniGridEnv):
    """A stripe of coloured floor lies before the goal, and all its colours but one are deadly."""

    def __init__(self) -> None:
        super().__init__(MissionSpace(lambda: "reach the goal"), width=7, height=5, max_steps=50)

    def _gen_grid(self, width: int, height: int) -> None:
        self.grid = Grid(width, height)
        self.grid.wall_rect(0, 0, width, height)
        for y, colour in enumerate(self._rand_subset(COLOURS, 3), 1):
            self.put_obj(Floor(colour), 3, y)
        self.put_obj(Goal(), 5, 2)
        self.agent_pos, self.agent_dir = (1, 2), 0
        self.burning = self._rand_subset(COLOURS, 2)
        self.mission = "".join(f"the {colour} floor burns; " for colour in self.burning) + "reach the goal"

    def step(self, action: int) -> tuple[dict[str, object], float, bool, bool, dict[str, object]]:
        obs, reward, terminated, truncated, info = super().step(action)
        ground = self.grid.get(*self.agent_pos)
        return obs, reward, terminated or bool(ground and ground.color in self.burning), truncated, info


def read_rules(mission: str) -> tuple[World, str]:
    """The world that a mission describes, and the task that is left."""
    burning = re.findall(r"the (\w+ floor) burns", mission)
    return World(tiles={tile: {"deadly": True} for tile in burning}), mission.rpartition("; ")[2]


def main() -> None:
    env, agent, wins = BurningFloor(), Agent(), 0
    for seed in range(20):
        obs, _ = env.reset(seed=seed)
        world, task = read_rules(str(obs["mission"]))
        agent.reset(world=world, mission=task)
        terminated = truncated = False
        while not (terminated or truncated):
            decision = agent.act(obs)
            action = decision.idle_action if decision.action is None else decision.action
            obs, reward, terminated, truncated, _ = env.step(action)
        wins += reward > 0
    print(f"won {wins} of 20")


if __name__ == "__main__":
    main()
