"""The real xminigrid: its levels through the preset alone, and XLand's trials through `eval`."""

import json

import jax
import numpy as np
import pytest
import xminigrid
from PIL import Image

from fogplan import Agent
from fogplan_core.world.tiles import NOTHING
from fogplan_lab.xland.rulesets import Ruleset, told_world
from fogplan_lab.xland.simulator import XMiniGrid
from fogplan_lab.xland.trials import play_trials

pytestmark = pytest.mark.slow

LEVEL = "XLand-MiniGrid-R4-13x13"
BALL, STAR, HEX, KEY, SQUARE = [3, 1], [12, 8], [11, 11], [7, 3], [4, 9]
FLOOR, NO_RULE = [1, 7], [0] * 7
# Each kind of condition as a goal, and as a rule that makes what is to be held.
GOALS = [[1, *BALL, 0, 0], [3, *BALL, 0, 0], *([kind, *BALL, *STAR] for kind in (4, 7, 8, 9, 10))]
GOALS += [[kind, *BALL, 0, 0] for kind in (11, 12, 13, 14)]
RULES = [[kind, *BALL, *HEX, 0, 0] for kind in (1, 2, 8, 9, 10, 11)]
RULES += [[kind, *BALL, *STAR, *HEX] for kind in (3, 4, 5, 6, 7)]
TILES = [BALL, STAR, KEY, SQUARE]
RULESETS = {
    "goals": [{"goal": goal, "rules": [NO_RULE], "init_tiles": TILES} for goal in GOALS],
    "rules": [{"goal": [1, *HEX, 0, 0], "rules": [rule], "init_tiles": TILES} for rule in RULES],
}


def test_a_level_is_won_from_the_simulators_own_arrays():
    env, params = xminigrid.make("MiniGrid-DoorKey-8x8")
    reset, step, agent = (
        jax.jit(env.reset),
        jax.jit(env.step),
        Agent(world="xland", mission="get to the goal"),
    )
    for seed in range(10):
        now = reset(params, jax.random.key(seed))
        agent.reset()
        while not now.last():
            decision = agent.act({"image": now.observation, "direction": now.state.agent.direction})
            now = step(params, now, decision.action)
        assert now.reward > 0


@pytest.mark.parametrize("level", ["BlockedUnlockPickUp", "LockedRoom"])
def test_eval_loses_only_the_layouts_that_have_no_key(fogplan, level):
    report = json.loads(fogplan("eval", f"XMiniGrid-{level}", "--world", "xland", "--episodes", 10, "--json"))
    env, keyless = XMiniGrid(f"MiniGrid-{level}"), []
    for seed in range(10):
        env.reset(seed=seed)
        keyless += [seed] * (KEY[0] not in np.asarray(env.timestep.state.grid)[..., 0])
    assert [failure["seed"] for failure in report["failures"]] == keyless and len(keyless) < 2


@pytest.fixture
def trials(fogplan, tmp_path):
    def run(*arguments, rulesets=RULESETS, group="", fails=False):
        (path := tmp_path / "rulesets.json").write_text(json.dumps(rulesets))
        source = "--benchmark", f"{path}{group}"
        said = fogplan("eval", LEVEL, *source, "--workers", 1, "--json", *arguments, fails=fails)
        return said if fails else json.loads(said)["benchmarks"]

    return run


def test_the_told_agent_wins_with_every_kind_of_rule_and_goal(trials, tmp_path):
    rows = trials("--trials", 3, "--plot", tmp_path / "plot.png")
    assert [row["agent"] for row in rows] == ["learns", "is told"] * 2
    for told in rows[1::2]:
        assert told["rulesets"] == 11 and min(told["by_ruleset"]) > 0.5
        assert told["20th_percentile"] == pytest.approx(np.percentile(told["by_ruleset"], 20))
        assert told["return"] == pytest.approx(np.mean(told["by_trial"]))
    assert Image.open(tmp_path / "plot.png").width > 500


def test_the_learner_keeps_the_goal_between_trials(trials):
    options = "--trials", 8, "--episodes", 2
    learner, told = trials(*options, group=":goals")
    assert learner["last_five"] > 0.9 * told["last_five"] and learner["first_trial"] < told["first_trial"]
    (second,) = trials(*options, "--seed", 1, "--no-ceiling", group=":goals")
    assert second["by_ruleset"][0] == learner["by_ruleset"][1]


def test_a_rule_that_only_changes_a_colour_is_learned(trials):
    blue_ball = [3, 3]
    rules = [2, *BALL, *blue_ball, 0, 0], [3, *BALL, *STAR, *blue_ball], [3, *STAR, *BALL, *blue_ball]
    chosen = [{"goal": [1, *blue_ball, 0, 0], "rules": [rule], "init_tiles": TILES} for rule in rules]
    learner, told = trials("--trials", 6, rulesets={"colours": chosen})
    assert learner["last_five"] > 0.98 * told["last_five"]


def test_a_product_that_cannot_be_carried_is_made_where_it_can_be_used(trials):
    red_goal, blue_goal = [6, 1], [6, 3]
    # The ball and the star make a goal square. The key changes that in place, and the square completes it.
    rules = [
        [[side, *blue_goal, *SQUARE, *HEX], [3, *red_goal, *KEY, *blue_goal], [3, *BALL, *STAR, *red_goal]]
        for side in (4, 5, 6, 7)
    ]
    chosen = [{"goal": [1, *HEX, 0, 0], "rules": each, "init_tiles": TILES} for each in rules]
    _, told = trials("--trials", 8, rulesets={"fixed": chosen})
    assert told["success"] == 1


def learned_rules(ruleset, trials):
    """The sentences of the rules that an agent has learned."""
    rows = (tuple(ruleset[0]), *(tuple(map(tuple, each)) for each in ruleset[1:]))
    agent = Agent(world="xland", experiment=True)
    play_trials(XMiniGrid(LEVEL, Ruleset(*rows)), agent, range(trials), keep_rules=True)
    return set(map(str, agent.belief.ledger.rules))


@pytest.mark.parametrize("kind", [8, 9, 10, 11])
def test_what_lifting_makes_is_told_from_what_the_drop_makes_of_that(kind):
    rules = [kind, *HEX, 5, 2, 0, 0], [1, *BALL, *HEX, 0, 0]
    learned = learned_rules(([4, 5, 2, *STAR], rules, TILES), trials=6)
    assert "lifting a red ball leaves a pink hex in hand" in learned and len(learned) == 3


def test_a_product_under_the_agent_is_not_taken_for_a_hand_that_shows():
    white_goal, (forward, right, pickup, drop) = (6, 9), (0, 1, 3, 4)
    env = XMiniGrid(LEVEL, Ruleset((1, *HEX, 0, 0), ((3, *white_goal, *STAR, *KEY),), ((0, 0),)))
    env.reset(seed=0)
    state = env.timestep.state
    grid = state.grid.at[3, 3].set(np.uint8(white_goal)).at[3, 4].set(np.uint8(STAR))
    pose = state.agent.replace(position=np.array([5, 3], np.int32), direction=np.int32(0))
    env.timestep = env.timestep.replace(state=state.replace(grid=grid, agent=pose))
    agent = Agent(world="xland", experiment=True)
    agent.act(env.step(forward)[0])
    for action in (forward, right, pickup, drop):
        decision = agent.act(env.step(action)[0], action)
    assert env.timestep.state.grid[3, 3].tolist() == KEY
    assert decision.action is not None and "encoding" not in decision.reason


def test_a_benchmark_by_name_is_xminigrids_own_file(fogplan, trials, tmp_path, monkeypatch):
    chosen = RULESETS["rules"][:2]
    fields = {"goals": "goal", "rules": "rules", "init_tiles": "init_tiles"}
    arrays = {name: np.array([each[key] for each in chosen], np.uint8) for name, key in fields.items()}
    monkeypatch.setattr(xminigrid.benchmarks, "DATA_PATH", str(tmp_path))
    path = tmp_path / xminigrid.benchmarks.NAME2HFFILENAME["small-1m"]
    xminigrid.benchmarks.save_bz2_pickle(arrays | {"num_rules": np.ones(2)}, path)
    named = fogplan("eval", LEVEL, "--benchmark", "small-1m", "--trials", 1, "--workers", 1, "--json")
    by_file = trials("--trials", 1, rulesets={"small-1m": chosen})
    assert json.loads(named)["benchmarks"] == by_file


def test_bad_input_is_named(fogplan, trials):
    good = RULESETS["goals"][0]
    assert "[1] needs `rules`" in trials(rulesets=[good, good | {"rules": [[1, 2]]}], fails=True)
    assert "kind of goal" in trials(rulesets=[good | {"goal": [99, 0, 0, 0, 0]}], fails=True)
    assert "neither a list" in trials(rulesets=3, fails=True)
    assert "only goals, rules" in trials(group=":hard", fails=True)
    assert "no number 50" in trials("--seed", 50, fails=True)
    assert "does not end in" in trials("--plot", "plot.txt", fails=True)
    assert "takes no" in trials("--bot", fails=True)
    assert "neither a file nor" in fogplan("eval", LEVEL, "--benchmark", "huge", fails=True)
    assert "need --benchmark" in fogplan("eval", LEVEL, fails=True)
    assert "did you mean" in fogplan("eval", "XLand-R4-13x13", "--benchmark", "huge", fails=True)


@pytest.mark.parametrize("level", ["MemoryS8", "MemoryS16"])
def test_the_memory_levels_have_a_mission_and_are_won(fogplan, level):
    options = "--world", "xland", "--episodes", 20, "--workers", 1, "--json"
    assert json.loads(fogplan("eval", f"XMiniGrid-{level}", *options))["total"]["successes"] == 20


def test_the_told_agent_knows_that_a_floor_product_fills_the_pocket():
    ruleset = Ruleset((1, *STAR, 0, 0), ((1, *BALL, *FLOOR, 0, 0),), tuple(map(tuple, TILES)))
    env, agent = XMiniGrid(LEVEL, ruleset), Agent(world=told_world(ruleset))
    for seed in range(5):
        # Another agent picks the ball up, while the told one watches.
        guide = Agent(world="xland", mission="pick up the red ball")
        (seen, _), action, ended = env.reset(seed=seed), None, False
        agent.reset()
        while not env.timestep.state.agent.pocket[0]:
            agent.act(seen, action)
            action = guide.act(seen).action
            seen, *_ = env.step(action)
        assert env.timestep.state.agent.pocket.tolist() == FLOOR
        while not ended:
            decision = agent.act(seen, action)
            assert (agent.belief.hand != NOTHING) == bool(env.timestep.state.agent.pocket[0])
            assert not decision.divergences
            seen, reward, ended, _, _ = env.step(action := decision.action)
        assert reward > 0
