"""MiniGrid over pipes, for a program in another language: an action a line in, a JSON step a line out."""

import contextlib
import json
import sys

with contextlib.redirect_stdout(None):  # pygame greets on import, and BabyAI reports rejected layouts
    import gymnasium
    import minigrid  # noqa: F401

    env = gymnasium.make(sys.argv[1])
    obs, _ = env.reset(seed=int(sys.argv[2]))

reward, ended = 0.0, False
while True:
    seen = {"image": obs["image"].tolist(), "direction": int(obs["direction"]), "mission": obs["mission"]}
    print(json.dumps({"observation": seen, "reward": float(reward), "ended": ended}), flush=True)
    if ended or not (line := sys.stdin.readline()):
        break
    obs, reward, terminated, truncated, _ = env.step(int(line))
    ended = bool(terminated or truncated)
