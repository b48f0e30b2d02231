"""MiniHack's MazeWalk and Room-Dark, from the screen. MiniHack pins gymnasium, so give it its own venv."""

from pathlib import Path

import gymnasium as gym
import numpy as np

from fogplan import Agent

WORLD = Path(__file__).with_suffix(".toml")
LEVELS = "MiniHack-MazeWalk-15x15-v0", "MiniHack-Room-Dark-15x15-v0"


def observe(obs):
    """Solid rock looks like unseen ground. The agent sees its neighbours, so a blank one is rock."""
    screen, (x, y) = np.pad(obs["chars"], 1, constant_values=ord(" ")), obs["blstats"][:2]
    near = screen[y : y + 3, x : x + 3]
    near[near == ord(" ")] = ord("|")
    return screen[..., np.newaxis]


def wins(env, agent, seed):
    env.unwrapped.seed(seed, seed, reseed=False)
    (obs, _), terminated, truncated, reward = env.reset(), False, False, 0
    agent.reset()
    while not (terminated or truncated) and (action := agent.act(obs).action) is not None:
        obs, reward, terminated, truncated, _ = env.step(action)
    return reward > 0


if __name__ == "__main__":
    agent = Agent(world=WORLD, observe=observe)
    for level in LEVELS:
        env = gym.make(f"minihack:{level}", observation_keys=("chars", "blstats"))
        print(f"{level}: won {sum(wins(env, agent, seed) for seed in range(100))} of 100")
