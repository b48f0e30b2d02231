"""An environment of your own, with a new tile type and a mission outside the grammar."""

from minigrid.core.constants import OBJECT_TO_IDX
from minigrid.core.grid import Grid
from minigrid.core.mission import MissionSpace
from minigrid.core.world_object import Ball, WorldObj
from minigrid.minigrid_env import MiniGridEnv

from fogplan import Agent, Clause, Colour, Description, Goal, Noun, Verb

OBJECT_TO_IDX["grass"] = 11


class Grass(WorldObj):
    def __init__(self):
        super().__init__("grass", "green")

    def can_overlap(self):
        return True


class Orchard(MiniGridEnv):
    def __init__(self):
        super().__init__(MissionSpace(lambda: "bring in the harvest"), grid_size=9)

    def _gen_grid(self, width, height):
        self.grid = Grid(width, height)
        self.grid.wall_rect(0, 0, width, height)
        self.grid.vert_wall(4, 1, height - 2, Grass)
        self.place_obj(Ball("red"), top=(5, 0))
        self.place_agent(size=(4, height))

    def step(self, action):
        observation, _, _, truncated, info = super().step(action)
        harvested = self.carrying is not None
        return observation, float(harvested), harvested, truncated, info


env = Orchard()
harvest = Goal.of(Clause(Verb.HOLD, Description(Noun.BALL, Colour.RED)))
agent = Agent(goal=harvest, tile_types={OBJECT_TO_IDX["grass"]: "walkable"})

observation, _ = env.reset(seed=0)
terminated = truncated = False
while not (terminated or truncated):
    decision = agent.act(observation)
    observation, reward, terminated, truncated, _ = env.step(decision.action or 0)
print(agent.belief)
print(f"reward: {reward}")
