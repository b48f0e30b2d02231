from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.envs.registration import EnvSpec
from gymnasium.vector import AutoresetMode
from minigrid import wrappers
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env import DummyVecEnv, SubprocVecEnv, VecFrameStack, VecTransposeImage

from fogplan import Agent, Clause, Description, ExpertWrapper, Footing, Goal, InvalidInput, Noun, Verb, World
from fogplan.sb3 import ExpertPolicy
from fogplan_lab.shocks import LongStride

LEVEL = "BabyAI-PickupLoc-v0"


def pixels(env):
    return wrappers.ImgObsWrapper(wrappers.RGBImgPartialObsWrapper(env, tile_size=2))


def narrow(env):
    return wrappers.ViewSizeWrapper(env, 3)


def same(env):
    return env


@pytest.mark.parametrize(
    ("inside", "outside", "view"),
    [
        (same, same, same),
        (same, pixels, same),
        (pixels, same, same),
        (wrappers.FlatObsWrapper, same, same),
        (wrappers.SymbolicObsWrapper, same, same),
        (lambda env: gym.wrappers.FrameStackObservation(pixels(env), 2), same, same),
        (lambda env: wrappers.ImgObsWrapper(wrappers.FullyObsWrapper(env)), same, wrappers.FullyObsWrapper),
        (lambda env: wrappers.OneHotPartialObsWrapper(narrow(env)), same, narrow),
    ],
)
def test_the_advice_is_that_of_an_agent_told_of_each_reset_and_action(inside, outside, view):
    env, twin, agent = outside(ExpertWrapper(inside(gym.make(LEVEL)))), view(gym.make(LEVEL)), Agent()
    random = np.random.default_rng(0)
    for seed in range(4):
        (_, info), (obs, _), action, ended = env.reset(seed=seed), twin.reset(seed=seed), None, False
        agent.reset()
        while not ended:
            advice = agent.act(obs, action).action
            assert info["expert_action"] == advice
            action = advice if random.random() < 0.6 else int(random.integers(3))
            info, (obs, _, terminated, truncated, _) = env.step(action)[-1], twin.step(action)
            ended = terminated or truncated
        assert info["expert_action"] == -1


@pytest.mark.slow
@pytest.mark.parametrize(
    ("kind", "mode"),
    [
        ("sync", AutoresetMode.NEXT_STEP),
        ("sync", AutoresetMode.SAME_STEP),
        ("async", AutoresetMode.SAME_STEP),
    ],
)
def test_following_the_advice_wins_in_a_vector_environment(kind, mode):
    settings = {"autoreset_mode": mode} | ({"context": "spawn"} if kind == "async" else {})
    envs = gym.make_vec(LEVEL, 2, kind, settings, [wrappers.ImgObsWrapper, ExpertWrapper])
    _, info = envs.reset(seed=0)
    endings = []
    for _ in range(150):
        _, rewards, terminated, truncated, info = envs.step(info["expert_action"])
        endings += rewards[terminated | truncated].tolist()
    envs.close()
    assert len(endings) > 25 and min(endings) > 0


@pytest.mark.parametrize("keep_rules", [False, True])
def test_it_follows_a_reset_beneath_it_and_keeps_rules_on_request(keep_rules):
    shocked = LongStride(gym.make("MiniGrid-Empty-8x8-v0"))
    env = ExpertWrapper(gym.wrappers.Autoreset(shocked), keep_rules=keep_rules)
    (_, info), won = env.reset(seed=0), False
    while not won:
        _, _, won, truncated, info = env.step(info["expert_action"])
        assert not truncated
    env.step(info["expert_action"])
    assert (env.expert.belief.step, bool(env.expert.belief.ledger.rules)) == (0, keep_rules)


def test_an_abstention_is_minus_one_and_steps_as_a_left_turn():
    env = ExpertWrapper(gym.make("MiniGrid-Playground-v0"))
    obs, info = env.reset(seed=0)
    assert info["expert_action"] == -1 and env.decision.abstention
    assert env.step(-1)[0]["direction"] == (obs["direction"] - 1) % 4


def test_its_spec_makes_it_again_with_its_options():
    again = gym.make(ExpertWrapper(gym.make("MiniGrid-Playground-v0"), mission="go to a door").spec)
    assert again.reset(seed=0)[1]["expert_action"] >= 0


def test_evaluate_policy_takes_the_policy():
    def wrap(env):
        return ExpertWrapper(pixels(env))

    envs = VecTransposeImage(VecFrameStack(make_vec_env(LEVEL, 3, 0, wrapper_class=wrap), 2))
    for env in (envs, Monitor(wrap(gym.make(LEVEL)))):
        returns, _ = evaluate_policy(ExpertPolicy(env), env, 12, return_episode_rewards=True)
        assert len(returns) == 12 and min(returns) > 0


def test_the_policy_refuses_an_environment_that_it_cannot_follow():
    with pytest.raises(InvalidInput, match="ExpertWrapper"):
        ExpertPolicy(pixels(gym.make(LEVEL)))
    own, other = (Monitor(ExpertWrapper(pixels(gym.make("MiniGrid-Empty-8x8-v0")))) for _ in range(2))
    policy = ExpertPolicy(own)
    with pytest.raises(InvalidInput, match="own env"):
        evaluate_policy(policy, other, 1)
    assert policy.predict(own.reset(seed=0)[0])[0].shape == ()
    with pytest.raises(InvalidInput, match="own env"):
        evaluate_policy(policy, other, 1)


def test_copies_of_an_environment_draw_apart_and_a_seed_repeats_the_draws():
    def varied():
        return ExpertWrapper(gym.make("MiniGrid-Empty-8x8-v0"), temperature=1.5)

    def routes():
        (_, info), taken = envs.reset(seed=5), []
        for _ in range(10):
            taken.append(info["expert_action"])
            *_, info = envs.step(taken[-1])
        return [tuple(route) for route in np.transpose(taken)]

    envs = gym.vector.SyncVectorEnv([varied] * 3)
    first = routes()
    assert len(set(first)) == 3 and routes() == first


@pytest.mark.slow
@pytest.mark.parametrize("kind", [DummyVecEnv, SubprocVecEnv])
def test_under_stable_baselines_every_label_is_for_the_observation_that_it_comes_with(kind):
    def wrapped():
        return Monitor(ExpertWrapper(wrappers.ImgObsWrapper(gym.make(LEVEL))))

    envs, returns = kind([wrapped]), []
    envs.seed(0)
    envs.reset()
    label = envs.reset_infos[0]["expert_action"]
    for _ in range(100):
        _, (reward,), (done,), (info,) = envs.step([label])
        label = info["expert_action"]
        if done:
            assert label == envs.reset_infos[0]["expert_action"] >= 0
            returns.append(reward)
    envs.close()
    assert len(returns) > 10 and min(returns) > 0


def test_elsewhere_a_reset_leaves_the_last_info_alone_and_its_label_is_refused():
    env, ended = ExpertWrapper(gym.make(LEVEL)), False
    _, info = env.reset(seed=0)
    while not ended:
        _, _, ended, _, info = env.step(info["expert_action"])
    env.reset()
    assert info["expert_action"] == -1
    with pytest.raises(InvalidInput, match="reset_infos"):
        env.step(info["expert_action"])


@pytest.mark.parametrize(
    "options",
    [
        {"world": World(goal="get to the goal", rules=[{"on": "toggle", "tile": "box", "offset": [-1, 0]}])},
        {"world": Path(__file__).parents[2] / "examples/worlds/lever.toml"},
        {"goal": Goal.of(Clause(Verb.HOLD, Description(Noun.KEY)))},
        {"tile_types": {11: Footing.DEADLY, 12: "solid"}, "seed": np.int64(3), "temperature": 2},
    ],
    ids=["world", "path", "goal", "numbers"],
)
def test_its_spec_survives_json(options):
    def advice(env):
        (_, info), labels = env.reset(seed=0), []
        for _ in range(12):
            labels.append(info["expert_action"])
            *_, info = env.step(labels[-1])
        return labels, env.expert.world, env.expert.belief.goal

    env = ExpertWrapper(gym.make("MiniGrid-DoorKey-8x8-v0"), **options)
    assert advice(gym.make(EnvSpec.from_json(env.spec.to_json()))) == advice(env)
