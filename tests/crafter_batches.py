"""The CPU time of a decision in a batch of Craftax-Classic or Crafter, beside that of the game's own step.

python tests/crafter_batches.py WORLD ENVIRONMENTS STEPS
"""

import sys
from time import process_time

import gymnasium

import fogplan_lab.crafter  # noqa: F401 (registers the games)
from fogplan import VectorAgent, action_array

GAMES = {"craftax": "Craftax-Classic-Symbolic-v1", "crafter": "Crafter-v1"}


def microseconds(world, count, steps):
    """For each decision, and for each step of one game. The first call, which loads kernels, is left out."""
    envs, agents = gymnasium.make_vec(GAMES[world], count, "sync"), VectorAgent(count, world=world, threads=1)
    obs, times = envs.reset(seed=200_000)[0], []
    for _ in range(steps + 1):
        start = process_time()
        actions = action_array(agents.act(obs))
        decided = process_time()
        obs, _, terminated, truncated, _ = envs.step(actions)
        times.append((decided - start, process_time() - decided))
        agents.finish(terminated | truncated, envs.metadata["autoreset_mode"])
    return [1e6 * sum(column) / (count * steps) for column in zip(*times[1:], strict=True)]


if __name__ == "__main__":
    print("decision {:.0f} µs, step {:.0f} µs".format(*microseconds(sys.argv[1], *map(int, sys.argv[2:]))))
