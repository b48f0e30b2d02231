"""Clone the expert from a dataset.

fogplan collect BabyAI-GoToLocal-v0 --episodes 2000 --dataset demos/local-v0
python examples/behaviour_cloning.py demos/local-v0
"""

import sys

import minari
import torch

from fogplan_lab.learner import Demonstration, Learner, fit, success_rate

dataset = minari.load_dataset(sys.argv[1])
demonstrations = [
    Demonstration(
        mission=episode.observations["mission"][0],
        images=episode.observations["image"][:-1],
        actions=episode.actions,
        labels=episode.infos["advised_action"][:-1],
    )
    for episode in dataset
]

torch.manual_seed(0)
torch.set_num_threads(1)
learner, env = Learner(), dataset.recover_environment()
unseen = range(1_000_000, 1_000_050)
print(f"success before: {success_rate(learner, env, unseen):.2f}")
fit(learner, demonstrations, epochs=10)
print(f"success after: {success_rate(learner, env, unseen):.2f}")
