"""What counts as a win, in the commands and in the agents."""

import json

import gymnasium as gym
import numpy as np
import pytest
from minigrid.wrappers import ActionBonus, PositionBonus

from fogplan import Abstention, Agent, ExpertWrapper, InvalidInput, VectorAgent, World, action_array, learn
from fogplan_lab.episode import play, run_episode
from fogplan_lab.scenario import Scenario
from fogplan_lab.shocks import HarmlessLava
from fogplan_lab.truth import is_solvable
from fogplan_lab.worlds import from_picture
from lab.reward_worlds import ROOM, Pits, Repaid, flat, flat_gem, holds_the_gem, never
from playing import FORWARD, LEFT, PICKUP, RIGHT, TOGGLE

LEVELS = [
    "MiniGrid-LavaCrossingS9N2-v0",
    "MiniGrid-DistShift1-v0",
    "MiniGrid-Dynamic-Obstacles-6x6-v0",
    "MiniGrid-Fetch-5x5-N2-v0",
    "MiniGrid-PutNear-6x6-N2-v1",
    "MiniGrid-GoToDoor-5x5-v0",
    "MiniGrid-GoToObject-6x6-N2-v1",
    "MiniGrid-MemoryS7-v0",
    "BabyAI-PickupDistDebug-v0",
    "BabyAI-GoToLocal-v0",
]
CHANGES = [(1, 0), (1, 0.01), (1, -1), (1e-6, 0), (250, -1e5)]


def level(name):
    return f"lab.reward_worlds:Rewards-{name}-v0"


def affine(env_id, scale, shift):
    arguments = f"level={env_id}", f"scale={scale}", f"shift={shift}"
    return level("Affine"), *(word for each in arguments for word in ("--env-arg", each))


def truly_won(env_id, seeds, noise):
    """By the unchanged level, which pays above 0 for a win and for nothing else."""
    env, agent = gym.make(env_id, max_steps=40), Agent()
    return [seed for seed in seeds if list(play(env, agent, seed, noise))[-1].reward > 0]


@pytest.fixture
def evaluate(fogplan):
    return lambda *words: json.loads(fogplan("eval", *words, "--workers", 1, "--json"))


@pytest.mark.slow
@pytest.mark.parametrize("env_id", LEVELS)
def test_shifting_or_scaling_the_rewards_changes_neither_success_nor_what_is_kept(
    env_id, evaluate, fogplan, tmp_path
):
    won, noise = truly_won(env_id, range(48), 0.6), ("--noise", 0.6)
    assert 4 <= len(won) < 48
    for number, change in enumerate(CHANGES):
        report, out = (
            evaluate(*affine(env_id, *change), "--episodes", 48, *noise),
            tmp_path / f"{number}.jsonl",
        )
        assert [each["seed"] for each in report["failures"]] == sorted(set(range(48)) - set(won))
        assert report["total"]["successes"] == len(won)
        keep = "--episodes", len(won), "--jsonl", out, "--keep-abstentions", "--workers", 1
        fogplan("collect", *affine(env_id, *change), *noise, *keep)
        assert [json.loads(line)["seed"] for line in out.read_text().splitlines()] == won


def test_a_goal_under_a_step_penalty_is_a_win(evaluate):
    assert evaluate(level("Penalty"), "--episodes", 3)["total"]["success"] == 1


@pytest.mark.parametrize("env_id", LEVELS)
def test_a_registered_level_is_won_although_every_step_costs_the_same(env_id, evaluate):
    assert (
        evaluate(level("Flat"), "--env-arg", f"level={env_id}", "--episodes", 10)["total"]["successes"] == 10
    )


def test_a_reward_that_every_ending_pays_makes_no_failure_a_win(evaluate):
    env_id, words = "MiniGrid-GoToDoor-5x5-v0", ("--episodes", 20, "--noise", 0.4)
    lost = [each["seed"] for each in evaluate(env_id, *words)["failures"]]
    report = evaluate(level("UntilTheEnd"), "--env-arg", f"level={env_id}", *words)
    assert lost and set(lost) <= {each["seed"] for each in report["failures"]}
    assert report["total"]["success"] is None


@pytest.mark.parametrize("wrong", [-1, 0])
def test_collect_reports_the_seeds_that_it_drops_for_a_wrong_goal(wrong, fogplan, datasets):
    import minari

    fork = level("Fork"), "--env-arg", f"wrong={wrong}", "--workers", 1
    said = fogplan("collect", *fork, "--episodes", 10, "--dataset", "demos/fork-v0")
    dataset = minari.load_dataset("demos/fork-v0")
    assert [each["seed"] for each in dataset.storage.get_episode_metadata(range(10))] == list(range(0, 20, 2))
    assert "dropped 9 of 19 seeds: 9 unrewarded goal" in said
    dropped = dataset.storage.metadata["fogplan"]["dropped"]
    assert dropped["unrewarded_goal"] == sum(dropped.values()) == 9


def test_chats_and_merged_shards_count_the_same_drops(fogplan, tmp_path):
    lava, won = affine(LEVELS[0], 1, 0.01), truly_won(LEVELS[0], range(64), 0.3)[:20]
    words = "collect", *lava, "--noise", 0.3, "--episodes", 20, "--workers", 1, "--keep-abstentions"
    for shard in range(2):
        fogplan(*words, "--jsonl", tmp_path / "chats.jsonl", "--shards", 2, "--shard", shard)
    said = fogplan(*words, "--jsonl", tmp_path / "chats.jsonl")
    counts = [
        json.loads(line)["dropped_before"] for line in (tmp_path / "chats.jsonl").read_text().splitlines()
    ]
    assert [sum(each.values()) for each in counts] == (np.diff([-1, *won]) - 1).tolist()
    assert f"dropped {won[-1] - 19} of {won[-1] + 1} seeds" in said
    assert f"{sum(each['died'] for each in counts)} died" in said


@pytest.mark.parametrize("key", ["is_success", "success"])
def test_the_environments_own_verdict_decides(key, evaluate):
    assert evaluate(level("Denied"), "--env-arg", f"key={key}", "--episodes", 2)["total"]["success"] == 0


def test_without_a_verdict_eval_gives_the_return_and_collect_asks_for_a_test(evaluate, fogplan, tmp_path):
    total = evaluate(level("Endless"), "--episodes", 2)["total"]
    assert (total["success"], total["successes"], total["return"]) == (None, None, 7)
    assert "no verdict" in fogplan("eval", level("Endless"), "--episodes", 2)
    assert "mean return 7.000" in fogplan("run", level("Endless"))
    words = (
        "collect",
        level("Endless"),
        "--episodes",
        2,
        "--jsonl",
        tmp_path / "a.jsonl",
        "--keep-abstentions",
    )
    assert "--success" in fogplan(*words, fails=True)

    test = "--success", "lab.reward_worlds:ends_beside_the_ball"
    assert "dropped 0 of 2" in fogplan(*words, *test)
    assert evaluate(level("Endless"), "--episodes", 2, *test)["total"]["success"] == 1


def test_a_users_test_overrules_the_level_and_is_in_the_replay_command(evaluate, fogplan):
    (failure,) = evaluate(level("Penalty"), "--episodes", 1, "--success", "lab.reward_worlds:never")[
        "failures"
    ]
    assert "0 of 1 solved" in fogplan(*failure["replay"].split()[1:])
    for wrong in ("lab.reward_worlds:missing", "lab.reward_worlds:ROOM", "no such thing"):
        assert "success" in fogplan("eval", level("Penalty"), "--success", wrong, fails=True)


def scripted(env, actions, agent=None):
    """The agent's verdict on an episode of given actions."""
    agent, (obs, _), reward, executed = agent or Agent(), env.reset(seed=0), 0, None
    for action in actions:
        agent.act(obs, executed, reward=reward)
        (obs, reward, terminated, _, info), executed = env.step(action), action
    assert terminated
    return agent.end_episode(obs, reward, terminated, executed, info=info)


def test_a_death_is_no_win_although_it_pays_more_than_a_step():
    env = Repaid(from_picture("###### #>.~G# ######"), lambda _, __, ended: 5 if ended else -1)
    assert scripted(env, [FORWARD, FORWARD]) is False


def test_a_wrong_pickup_is_no_win_although_it_pays_more_than_a_step():
    env = Repaid(
        from_picture("###### #>.ko# ######", "pick up the ball"), lambda world, *_: bool(world.carrying)
    )
    agent, (obs, _) = Agent(), env.reset(seed=0)
    agent.act(obs, reward=0)
    agent.act(env.step(FORWARD)[0], FORWARD, reward=-1)
    assert agent.end_episode(env.step(PICKUP)[0], 0, True, PICKUP) is False


@pytest.mark.parametrize("last", [0.1 + 0.2, float(np.float32(0.3)), 0.7 - 0.4])
def test_rounding_is_no_difference_in_reward(last):
    goal = Repaid(from_picture("##### #>.G# #####"), lambda _, __, ended: last if ended else 0.3)
    assert scripted(goal, [LEFT, RIGHT, FORWARD, FORWARD]) is True
    pit = Repaid(Pits("get to the goal"), lambda _, __, ended: last if ended else 0.3)
    assert scripted(pit, [LEFT, RIGHT, FORWARD, FORWARD]) is False


@pytest.mark.parametrize(("picture", "won"), [("#### #>G# ####", True), ("##### #>~G# #####", False)])
@pytest.mark.parametrize("pay", [-1, 0, 1])
def test_an_episode_of_one_step_is_judged_by_the_belief(picture, won, pay):
    assert scripted(flat(from_picture(picture), pay), [FORWARD]) is won


def test_a_review_leaves_the_belief_as_it_was():
    env, agent = from_picture("##### #>.G# #####"), Agent()
    agent.act(env.reset(seed=0)[0])
    before, following = str(agent.belief), env.step(FORWARD)[0]
    assert agent.review(following).name == "UNMET"
    assert (str(agent.belief), agent.belief.step) == (before, 0) and agent.act(following).plan == (FORWARD,)


def endings(world):
    return {(rule.tile, rule.ends) for rule in world.declared.rules if rule.ends == "won"}


@pytest.mark.parametrize("mission", ["get to the goal", "level 1"])
@pytest.mark.parametrize(
    "paid", [ActionBonus, PositionBonus, lambda env: Repaid(env, lambda _, reward, __: reward + 0.01)]
)
def test_learning_under_a_bonus_finds_that_pits_kill(paid, mission):
    world = learn(paid(Pits(mission)), episodes=8)
    assert world == learn(Pits(mission), episodes=8) and "deadly = true" in str(world)
    assert run_episode(Pits(mission), Agent(world=world), 0).success


def test_where_nothing_pays_more_only_a_mission_shows_that_a_pit_kills():
    assert "deadly = true" in str(learn(flat(Pits("get to the goal")), episodes=8))
    untold = learn(flat(Pits("level 1")), episodes=8)
    assert "deadly" not in str(untold) and endings(untold) == {("goal", "won")}


def test_eval_counts_no_fall_into_a_pit_under_an_action_bonus(evaluate):
    assert evaluate(level("BonusPits"), "--episodes", 10, "--no-monitor")["total"]["successes"] == 0


def test_no_ending_is_learned_without_a_verdict_and_a_test_supplies_one():
    assert not any(rule.ends for rule in learn(flat_gem(), episodes=3).declared.rules)
    world = learn(flat_gem(), episodes=3, success=holds_the_gem)
    assert run_episode(gym.make("Fogplan-Mechanics-v0", mechanics="gem"), Agent(world=world), 9).success


@pytest.mark.parametrize(
    ("options", "tell", "learns"),
    [
        ({}, None, False),
        ({"success": holds_the_gem}, None, True),
        ({}, "is_success", True),
        ({"success": never}, "success", False),
    ],
)
def test_the_wrapper_learns_a_win_from_a_stated_verdict(options, tell, learns):
    level = flat(
        gym.make("Fogplan-Mechanics-v0", mechanics="gem"), -1, tell and (lambda reward: {tell: reward > 0})
    )
    env = ExpertWrapper(level, experiment=True, keep_rules=True, **options)
    (_, info), terminated, truncated = env.reset(seed=0), False, False
    while not (terminated or truncated):
        *_, terminated, truncated, info = env.step(info["expert_action"])
    assert terminated and bool(endings(env.expert.world)) == learns


@pytest.mark.parametrize("bonus", [0.01, -1])
def test_a_constant_bonus_does_not_confirm_a_foretold_win(bonus):
    wrong = World(rules=[{"on": "toggle", "tile": "key", "becomes": "key", "ends": "won"}])
    env, agent = from_picture("####### #>.k#G# #######"), Agent(world=wrong, experiment=True)
    agent.act(env.reset(seed=0)[0] | {"mission": ""}, reward=0)
    for action in (FORWARD, TOGGLE):
        decision = agent.act(env.step(action)[0] | {"mission": ""}, action, reward=bonus)
    assert decision.abstention != Abstention.GOAL_MET and not agent.belief.progress


@pytest.mark.parametrize("told", [True, False])
def test_a_vector_under_a_step_bonus_learns_what_kills(told):
    envs = gym.make_vec("Fogplan-Mechanics-v0", 2, "sync", mechanics="spikes")
    agents, (obs, _), reward, deaths = VectorAgent(2, experiment=True), envs.reset(seed=0), np.zeros(2), 0
    for _ in range(300):
        obs, reward, terminated, truncated, info = envs.step(action_array(agents.act(obs, reward=reward + 1)))
        deaths += (terminated & (reward <= 0)).sum()
        if told:
            verdicts = agents.end_episode(obs, reward + 1, terminated, truncated, info=info)
            assert [each is True for each in verdicts] == (reward > 0).tolist()
        agents.finish(terminated | truncated, envs.metadata["autoreset_mode"], keep_rules=True)
    assert 0 < deaths <= 2


def test_a_vector_takes_stated_verdicts_by_slot():
    agents, seen = VectorAgent(3), [from_picture(ROOM).reset(seed=0)[0]] * 3
    agents.act(seen)
    info = {"is_success": np.array([True, True, True]), "_is_success": np.array([True, True, False])}
    ending = seen, [0, 0, 0], [True] * 3, None, [6] * 3
    with pytest.raises(InvalidInput, match="success"):
        agents.end_episode(*ending, success=["yes", None, None])
    assert agents.end_episode(*ending, success=[False, None, None], info=info) == [False, True, False]


def test_harmless_lava_is_harmless_under_a_step_penalty():
    env = HarmlessLava(flat(from_picture("###### #>~.G# ######")))
    env.reset(seed=0)
    assert [env.step(FORWARD)[2] for _ in range(3)] == [False, False, True]


def can_be_won(env):
    """By breadth-first search in the simulator itself, for a level in which only the pose changes."""
    world = env.unwrapped
    seen = {start := tuple(world.agent_pos)}
    waiting = [start]
    for cell in waiting:
        for heading in range(4):
            world.agent_pos, world.agent_dir, world.step_count = cell, heading, 0
            _, reward, terminated, *_ = env.step(FORWARD)
            if reward > 0:
                return True
            if not terminated and (stop := tuple(world.agent_pos)) not in seen:
                seen.add(stop)
                waiting.append(stop)
    return False


@pytest.mark.parametrize(
    ("shock", "count"), [("long-stride", 49), ("burdened", 49), ("long-stride:cells=3", None)]
)
def test_exactly_the_levels_that_a_long_stride_cannot_win_are_unsolvable(shock, count):
    env, proved, unwinnable = Scenario(LEVELS[0], shocks=(shock,)).make(), [], []
    for seed in range(100):
        env.reset(seed=seed)
        proved += [seed] * (not is_solvable(env))
        unwinnable += [seed] * (not can_be_won(env))
    assert proved == unwinnable != [] and count in (len(proved), None)


@pytest.mark.slow
def test_eval_counts_those_levels_apart(evaluate):
    total = evaluate(LEVELS[0], "--shock", "long-stride")["total"]
    assert (total["unsolvable"], total["successes"], total["success"]) == (49, 51, 1)


@pytest.mark.parametrize("other", ["displaced", "slippery", "dropped-actions", "invisible-wall"])
def test_a_stride_proves_nothing_where_another_shock_can_shorten_it(other):
    env = Scenario(LEVELS[0], shocks=(other, "long-stride")).make()
    assert all(env.reset(seed=seed) and is_solvable(env) for seed in range(20))
