"""POPGym's LabyrinthEscape, a maze seen through a 3 x 3 window. It needs `popgym[navigation]`."""

from pathlib import Path

import numpy as np

from fogplan import Agent

WORLD = Path(__file__).with_suffix(".toml")
WALL, START = 1, 2
LEFT, UP, NO_ACTION = 0, 2, 4


def observe(obs):
    """Nine cells and the last action. On the top or left edge, POPGym pads the window on the wrong side."""
    window, action = obs[:9].reshape(3, 3), obs[9]
    if action in (UP, NO_ACTION) and window[0, 1] == START and all(window[2] == WALL):
        window = np.roll(window, 1, axis=0)
    if action in (LEFT, NO_ACTION) and window[1, 0] == START and all(window[:, 2] == WALL):
        window = np.roll(window, 1, axis=1)
    return window[..., np.newaxis]


def escapes(env, agent, seed):
    (obs, _), terminated, truncated = env.reset(seed=seed), False, False
    agent.reset()
    while not (terminated or truncated) and (action := agent.act(obs).action) is not None:
        obs, _, terminated, truncated, _ = env.step(action)
    return terminated


if __name__ == "__main__":
    from popgym.envs import labyrinth_escape

    agent = Agent(world=WORLD, observe=observe)
    for level in ("Easy", "Medium", "Hard"):
        env = getattr(labyrinth_escape, f"LabyrinthEscape{level}")()
        print(f"LabyrinthEscape{level}: won {sum(escapes(env, agent, seed) for seed in range(100))} of 100")
