"""DAgger: the learner acts, and the expert labels every state that it reaches."""

import gymnasium as gym
import minigrid  # noqa: F401 (registers the levels)
import numpy as np
import torch

from fogplan import Agent
from fogplan_lab.learner import NO_LABEL, Demonstration, Learner, fit, success_rate

torch.manual_seed(0)
torch.set_num_threads(1)
env = gym.make("BabyAI-GoToRedBallNoDists-v0", max_steps=20)
expert, learner = Agent(), Learner()


def label_episode(seed: int) -> Demonstration:
    observation, _ = env.reset(seed=seed)
    expert.reset()
    learner.reset()
    images, actions, labels = [], [], []
    action, ended = None, False
    while not ended:
        advice = expert.act(observation, executed_action=action).action
        action = learner.act(observation)
        images.append(observation["image"])
        actions.append(action)
        labels.append(NO_LABEL if advice is None else advice)
        observation, _, terminated, truncated, _ = env.step(action)
        ended = terminated or truncated
    return Demonstration(observation["mission"], np.array(images), np.array(actions), np.array(labels))


labelled = []
for round_number in range(5):
    labelled += [label_episode(seed) for seed in range(len(labelled), len(labelled) + 64)]
    fit(learner, labelled, epochs=6)
    print(f"success after round {round_number}: {success_rate(learner, env, range(10_000, 10_050)):.2f}")
