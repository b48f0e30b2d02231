import pytest

from fogplan import Agent
from fogplan_core.belief import Subgoal
from fogplan_core.planning import Decision
from fogplan_core.world.actions import LEFT, TOGGLE
from fogplan_lab.episode import run_episode
from fogplan_lab.evaluation.bot import run_bot
from fogplan_lab.evaluation.summary import wilson_interval
from fogplan_lab.scenario import Scenario
from fogplan_lab.shocks import JammedDoor
from fogplan_lab.worlds import from_picture


class Stubborn:
    def __init__(self, action):
        self.action, self.told = action, []

    def reset(self):
        pass

    def act(self, observation, executed_action=None):
        self.told.append(executed_action)
        return Decision(self.action, "no reason", (), Subgoal())


def box_world():
    return from_picture("#### #>b# ####", "pick up the box", max_steps=30)


def test_an_abstention_turns_left_and_says_so():
    expert = Stubborn(None)
    outcome = run_episode(box_world(), expert, 0)
    assert outcome.actions == [LEFT] * 30 and expert.told == [None] + [LEFT] * 29
    assert outcome.solvable and outcome.ending == "abstained: no reason"


def test_a_dead_end_is_excused_only_if_a_disturbance_led_there():
    assert run_episode(box_world(), Stubborn(TOGGLE), 0).solvable
    noisy = [run_episode(box_world(), Stubborn(LEFT), seed, noise=1) for seed in range(20)]
    assert any(not outcome.solvable for outcome in noisy)
    jammed = JammedDoor(from_picture("##### #>DG# #####"))
    assert not run_episode(jammed, Stubborn(TOGGLE), 0).solvable


def test_the_bot_is_stopped_when_it_crashes_or_loops(monkeypatch):
    assert not run_bot(Scenario("BabyAI-KeyInBox-v0").make(), 0).success
    env = Scenario("BabyAI-UnlockToUnlock-v0").make()
    assert run_bot(env, 0).success
    monkeypatch.setattr("minigrid.utils.baby_ai_bot.GoNextToSubgoal.replan_before_action", lambda _: None)
    assert "loops" in run_bot(env, 0).ending


def test_the_wilson_interval_matches_known_values():
    assert wilson_interval(100, 100) == pytest.approx((0.9630, 1), abs=1e-4)
    assert wilson_interval(50, 100) == pytest.approx((0.4038, 0.5962), abs=1e-4)


@pytest.mark.parametrize(
    "level",
    [
        "MiniGrid-DoorKey-8x8-v0",
        "MiniGrid-BlockedUnlockPickup-v0",
        "BabyAI-GoToObjMaze-v0",
        "BabyAI-BossLevel-v0",
    ],
)
def test_advice_survives_a_random_learner(level):
    env, agent = Scenario(level).make(), Agent()
    outcomes = [run_episode(env, agent, seed, noise=0.3) for seed in range(15)]
    assert [outcome.seed for outcome in outcomes if outcome.solvable and not outcome.success] == []
    assert sum(outcome.success for outcome in outcomes) >= 10


def test_a_belief_prints_as_a_map():
    agent = Agent()
    agent.act(from_picture("###### #>..G# #k~.L# ######", agent_view_size=5).reset()[0])
    lines = str(agent.belief).splitlines()
    assert ">> . .Gg##" in lines and "Ky~~  Ly##" in lines
    assert "plan: reach: green goal at (3, 0), length 3" in lines


@pytest.mark.parametrize("seed", [981, 984])
def test_a_level_that_was_lost_from_the_start_is_not_counted_although_the_agent_died(seed):
    """Things that it is fatal to lift wall the target off."""
    outcome = run_episode(Scenario("BabyAI-PickupDistDebug-v0").make(), Agent(), seed)
    assert not outcome.success and not outcome.solvable
