"""Gymnasium's FrozenLake and CliffWalking, planned from a description of their rules."""

import gymnasium as gym
import numpy as np

from fogplan import Agent, World

HEADINGS = ("east", "south", "west", "north")
# FrozenLake's letters, and C for a cliff, as MiniGrid's (type, colour, state). A hole is lava.
TILES = {"#": (2, 5, 0), "F": (1, 0, 0), "H": (9, 0, 0), "G": (8, 1, 0), "S": (11, 0, 0), "C": (12, 0, 0)}
AGENT = 10
SLIPS = [{"on": "step", "chance": 1 / 3, "veers": way} for way in ("left", "right")]


class AsGrid(gym.Wrapper):
    """Shows a state's number as a full view of the walled map. `world` describes the rules."""

    def __init__(self, env, rows, **keys):
        super().__init__(env)
        self.columns, self.actions = len(rows[0]), keys["actions"]
        self.map = np.array(
            [[TILES[letter] for letter in row] for row in np.pad(rows, 1, constant_values="#")]
        )
        self.world = World(objective="return", max_steps=env.spec.max_episode_steps, **keys)

    def reset(self, **settings):
        state, info = self.env.reset(**settings)
        return self.view(state, heading=0), info

    def step(self, action):
        state, *rest = self.env.step(action)
        return self.view(state, HEADINGS.index(self.actions[action])), *rest

    def view(self, state, heading):
        image, (y, x) = self.map.transpose(1, 0, 2).astype(np.uint8), divmod(state, self.columns)
        image[x + 1, y + 1] = AGENT, 0, heading
        return {"image": image, "direction": heading, "mission": "get to the goal"}


def frozen_lake(env_id="FrozenLake-v1"):
    env = gym.make(env_id, is_slippery=True)
    rows = np.char.replace(env.unwrapped.desc.astype(str), "S", "F")
    return AsGrid(
        env, rows, actions=["west", "south", "east", "north"], tiles={"goal": {"reward": 1}}, rules=SLIPS
    )


def cliff_walking(is_slippery=False):
    """A fall costs 100 in place of the step's 1, and leads back to the start."""
    env = gym.make("CliffWalking-v1", is_slippery=is_slippery, max_episode_steps=200)
    rows = [list(row) for row in [*["F" * 12] * 3, "S" + "C" * 10 + "G"]]
    return AsGrid(
        env,
        rows,
        actions=["north", "east", "south", "west"],
        step_reward=-1,
        types={"start": 11, "cliff": 12},
        tiles={"start": {"walkable": True}, "cliff": {"reward": -99}},
        rules=[{"on": "enter", "tile": "cliff", "lands_on": "start"}, *SLIPS * is_slippery],
    )


def mean_return(env, episodes):
    agent, total = Agent(world=env.world), 0
    for seed in range(episodes):
        (obs, _), ended = env.reset(seed=seed), False
        agent.reset()
        while not ended:
            decision = agent.act(obs)
            action = decision.idle_action if decision.action is None else decision.action
            obs, reward, terminated, truncated, _ = env.step(action)
            total, ended = total + reward, terminated or truncated
    return total / episodes


if __name__ == "__main__":
    for env in (frozen_lake(), frozen_lake("FrozenLake8x8-v1"), cliff_walking()):
        print(f"{env.unwrapped.spec.id}: {mean_return(env, 200):.3f}")
