"""imitation's DAgger, with a learner that sees pixels. It needs `pip install imitation`."""

from tempfile import TemporaryDirectory

import numpy as np
from imitation.algorithms import bc, dagger
from minigrid.wrappers import ImgObsWrapper, RGBImgPartialObsWrapper
from stable_baselines3.common import env_util, evaluation, utils

from fogplan import ExpertWrapper
from fogplan.sb3 import ExpertPolicy


def wrap(env):
    return ExpertWrapper(ImgObsWrapper(RGBImgPartialObsWrapper(env, tile_size=4)))


utils.set_random_seed(0)
rng, short = np.random.default_rng(0), {"max_steps": 30}
envs = env_util.make_vec_env("MiniGrid-DoorKey-5x5-v0", 4, seed=0, wrapper_class=wrap, env_kwargs=short)
learner = bc.BC(observation_space=envs.observation_space, action_space=envs.action_space, rng=rng)
print(f"return before: {evaluation.evaluate_policy(learner.policy, envs, 20)[0]:.2f}")
with TemporaryDirectory() as folder:
    parts = {"venv": envs, "expert_policy": ExpertPolicy(envs), "bc_trainer": learner}
    trainer = dagger.SimpleDAggerTrainer(**parts, scratch_dir=folder, rng=rng)
    trainer.train(1500, bc_train_kwargs={"n_epochs": 20, "progress_bar": False})
print(f"return after: {evaluation.evaluate_policy(learner.policy, envs, 20)[0]:.2f}")
