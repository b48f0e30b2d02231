"""d3rlpy clones the expert from a collected dataset, as it is. It needs `pip install d3rlpy`.

fogplan collect MiniGrid-DoorKey-5x5-v0 --episodes 200 --view image --no-last-observation --dataset key-v0
python examples/d3rlpy_cloning.py key-v0
"""

import sys

import d3rlpy
from d3rlpy.metrics import evaluate_qlearning_with_environment as mean_return

dataset, env = d3rlpy.datasets.get_minari(sys.argv[1])
d3rlpy.seed(0)
d3rlpy.envs.seed_env(env, 0)
# The default encoder's filters are larger than a 7 x 7 view.
encoder = d3rlpy.models.PixelEncoderFactory(filters=[[32, 3, 1]], feature_size=64)
learner = d3rlpy.algos.DiscreteBCConfig(learning_rate=3e-3, encoder_factory=encoder).create()
learner.build_with_dataset(dataset)
print(f"return before: {mean_return(learner, env, 20):.2f}")
learner.fit(dataset, n_steps=600, n_steps_per_epoch=600, logger_adapter=d3rlpy.logging.NoopAdapterFactory())
print(f"return after: {mean_return(learner, env, 20):.2f}")
