"""The shipped ranker, on levels that only look like those that it knows."""

import numpy as np
import pytest

from fogplan import Agent
from fogplan_ranker.load import checkpoint_named
from look_alikes import LEVELS, relative_steps


@pytest.mark.slow
@pytest.mark.parametrize("name", [name for name in LEVELS if "mirrored" in name])
def test_a_mirrored_level_takes_hardly_more_steps_than_with_the_frontier_score(name):
    assert relative_steps(LEVELS[name], 1000) <= 1.05


def test_a_mirrored_level_gets_a_mirrored_prediction():
    env, agent = LEVELS["Empty-16x16, mirrored"], Agent(explain=True)
    obs, targets, ended = env.reset(seed=0)[0], set(), False
    while not ended:
        decision = agent.act(obs)
        if prediction := decision.prediction:
            i, j = np.unravel_index(prediction.wanted.argmax(), prediction.wanted.shape)
            targets.add((i + prediction.left, j + prediction.top))
        obs, _, ended, _, _ = env.step(decision.action)
    assert (-13, 13) in targets


@pytest.mark.parametrize(("across", "down"), [(True, False), (False, True), (True, True)])
def test_mirroring_an_atlas_twice_restores_it(across, down):
    atlas = checkpoint_named("learned").atlas
    once = atlas.mirrored(across, down)
    assert once.is_sound() and not np.array_equal(once.costs, atlas.costs)
    assert all(map(np.array_equal, once.mirrored(across, down), atlas))
