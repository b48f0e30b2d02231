"""The planning step: batches, the gate, budgets, deadlines, goals and bad input."""

import pickle
import subprocess
import sys

import numpy as np
import pytest

from fogplan import Agent, Clause, Colour, Description, Goal, Noun, Verb
from fogplan_core.deadline import Deadline
from fogplan_core.errors import DeadlineExceeded, InvalidInput, RankerUnavailable
from fogplan_core.frontier import FrontierRanker
from fogplan_core.observation import Observation
from fogplan_core.planning import Abstention, ReplanCause, Request
from fogplan_lab.worlds import from_picture
from fogplan_monitor.monitor import LocalMonitor
from fogplan_planner.planner import Planner
from fogplan_ranker.load import load_ranker
from playing import DONE, FORWARD, LEFT, RIGHT, TOGGLE, Episode, make


def first_observation(env_id="MiniGrid-DoorKey-8x8-v0", seed=0):
    return Observation(**make(env_id).reset(seed=seed)[0])


class Counting(FrontierRanker):
    def __init__(self):
        self.batches = []

    def score(self, queries, deadline=None):
        self.batches.append(len(queries))
        return super().score(queries)


def test_a_batch_shares_one_ranker_call_and_a_bad_request_fails_alone():
    ranker = Counting()
    planner = Planner(ranker, LocalMonitor())
    good = [Request(first_observation("MiniGrid-MultiRoom-N6-v0", seed)) for seed in range(3)]
    first, bad, *rest = planner.plan([good[0], Request(good[0].observation._replace(direction=4)), *good[1:]])
    assert ranker.batches == [3]
    assert bad.field == "observation.direction"
    assert [each.decision for each in (first, *rest)] == [planner.plan([each])[0].decision for each in good]


def test_a_belief_is_never_changed_so_a_step_can_be_repeated():
    env, planner, belief = (
        make("MiniGrid-BlockedUnlockPickup-v0"),
        Planner(FrontierRanker(), LocalMonitor()),
        None,
    )
    observation, done = env.reset(seed=1)[0], False
    while not done:
        request = Request(Observation(**observation), belief)
        stored = pickle.dumps(belief)
        first, again = planner.plan([request]) + planner.plan([request])
        assert pickle.dumps(belief) == stored
        assert (first.decision, str(first.belief)) == (again.decision, str(again.belief))
        decision, belief = first
        observation, _, done, _, _ = env.step(decision.action)


def with_pixel(image, i, j, value):
    image = image.copy()
    image[i, j] = value
    return image


IMAGE = first_observation().image


@pytest.mark.parametrize(
    ("change", "field", "words"),
    [
        ({"image": IMAGE[:6, :6]}, "observation.image", "odd square"),
        ({"image": IMAGE[:, :5]}, "observation.image", "odd square"),
        ({"image": np.ones((129, 129, 3), np.uint8)}, "observation.image", "from 3 to 127"),
        ({"image": IMAGE[..., 0]}, "observation.image", "[7, 7]"),
        ({"image": with_pixel(IMAGE, 0, 1, (4, 0, 9))}, "observation.image", "door state 9 at [0, 1]"),
        ({"image": with_pixel(IMAGE, 0, 1, (4, 0, 3))}, "observation.image", "door state 3"),
        ({"image": with_pixel(IMAGE, 3, 6, (2, 5, 0))}, "observation.image", "what the agent holds"),
        ({"image": with_pixel(IMAGE, slice(2), 0, (10, 0, 0))}, "observation.image", "second agent"),
        ({"direction": -1}, "observation.direction", "-1"),
        ({"mission": "dance with the ball"}, "observation.mission", "dance"),
    ],
)
def test_a_bad_observation_is_refused_by_its_field(change, field, words):
    (error,) = Planner(FrontierRanker(), None).plan([Request(first_observation()._replace(**change))])
    assert isinstance(error, InvalidInput)
    assert error.field == field
    assert words in error.problem


def test_a_cached_plan_costs_no_nodes_and_every_replan_has_its_cause():
    causes = set()
    for seed in range(10):
        episode = Episode(make("BabyAI-SynthSeq-v0"), seed=seed)
        assert episode.decisions[0].cause == ReplanCause.NO_PLAN
        for before, after in zip(episode.decisions, episode.decisions[1:], strict=False):
            causes.add(after.cause)
            assert (after.nodes > 0) == after.replanned
            assert after.replanned or after.plan == before.plan[1:]
    assert causes == {
        None,
        ReplanCause.EXHAUSTED,
        ReplanCause.SUBGOAL_MOVED,
        ReplanCause.FOG,
        ReplanCause.BOUNDARY,
    }


def test_a_ranker_that_is_asked_at_every_step_cannot_turn_the_agent_back_and_forth():
    planner = Planner(load_ranker("learned"), LocalMonitor(), gate=lambda belief, cause: ReplanCause.NO_PLAN)
    env = make("MiniGrid-DoorKey-16x16-v0", max_steps=300)
    for seed in range(10):
        observation, belief, ended = env.reset(seed=seed)[0], None, False
        while not ended:
            ((decision, belief),) = planner.plan([Request(Observation(**observation), belief)])
            observation, _, ended, truncated, _ = env.step(decision.action)
            assert not truncated


def test_another_action_than_the_advised_one_forces_a_replan():
    env, agent = from_picture("###### #>..G# ######"), Agent()
    assert agent.act(env.reset(seed=0)[0]).action == FORWARD
    decision = agent.act(env.step(LEFT)[0], executed_action=LEFT)
    assert (decision.cause, decision.action, decision.divergences) == (ReplanCause.OVERRIDDEN, RIGHT, ())


@pytest.mark.parametrize("budget", [1, 10, 100, 300])
def test_a_spent_budget_is_kept_to_and_never_called_unsolvable(budget):
    episode = Episode(make("MiniGrid-BlockedUnlockPickup-v0"), Agent(node_budget=budget))
    assert max(decision.nodes for decision in episode.decisions) <= budget
    assert episode.last.abstention == Abstention.BUDGET_SPENT


def test_a_search_that_failed_is_repeated_only_with_a_larger_budget():
    observation, poor, rich = make("MiniGrid-DoorKey-8x8-v0").reset(seed=0)[0], Agent(node_budget=9), Agent()
    assert [poor.act(observation).nodes for _ in range(2)] == [9, 0]
    rich.belief = poor.belief
    assert rich.act(observation).action is not None


def test_after_an_abstention_the_same_observation_is_no_surprise():
    observation, agent = make("MiniGrid-Playground-v0").reset(seed=0)[0], Agent()
    decisions = [agent.act(observation) for _ in range(3)]
    assert {(each.abstention, each.divergences) for each in decisions} == {(Abstention.NO_GOAL, ())}


def test_a_missed_deadline_is_an_error_not_a_worse_plan():
    with pytest.raises(DeadlineExceeded):
        Planner(FrontierRanker(), None).plan([Request(first_observation())], Deadline(0))


def test_without_a_ranker_the_frontier_score_stands_in_and_says_so():
    class Down:
        def score(self, queries, deadline=None):
            raise RankerUnavailable

    env = make("MiniGrid-FourRooms-v0")
    episode = Episode(env, Agent(Down()))
    assert episode.actions == Episode(env, Agent("frontier")).actions
    assert (episode.decisions[0].ranker_fallback, episode.decisions[0].ranker) == (True, "frontier")


def test_a_structured_goal_replaces_the_mission_and_is_then_met():
    key, door = Description(Noun.KEY), Description(Noun.DOOR, Colour.YELLOW)
    goal = Goal.of(Clause(Verb.OPEN, door)).then(Clause(Verb.PLACE, key, beside=door))
    env = make("MiniGrid-DoorKey-8x8-v0")
    episode = Episode(env, Agent(goal=goal))
    assert episode.last.abstention == Abstention.GOAL_MET
    things = {
        thing.type: (index % 8, index // 8) for index, thing in enumerate(env.unwrapped.grid.grid) if thing
    }
    assert np.abs(np.subtract(things["key"], things["door"])).sum() == 1


def test_a_door_that_must_stay_open_is_opened_again_after_a_learner_shuts_it():
    env, agent = make("MiniGrid-RedBlueDoors-6x6-v0"), Agent()
    observation, executed, shut, ended = env.reset(seed=0)[0], None, False, False
    while not ended:
        executed = agent.act(observation, executed).action
        if env.unwrapped.red_door.is_open and not shut:
            executed, shut = TOGGLE, True
        observation, reward, ended, _, _ = env.step(executed)
    assert shut and reward > 0


def test_go_to_ends_with_done_and_no_toggle_where_walls_hide_nothing():
    for seed in range(10):
        episode = Episode(make("MiniGrid-GoToDoor-8x8-v0"), seed=seed)
        assert episode.won and episode.actions[-1] == DONE and TOGGLE not in episode.actions


WARM = """
from fogplan import Agent
from fogplan_core.kernel import ENTRIES
from fogplan_lab.episode import load_kernels
from playing import Episode, make

load_kernels(is_dynamic=True)
warm = {id(each) for each in ENTRIES if each.call != each._first_call}
for level, shock in (
    ("BabyAI-BossLevel-v0", "displaced"),
    ("MiniGrid-Dynamic-Obstacles-16x16-v0", "invisible-wall"),
    ("MiniGrid-ObstructedMaze-1Dlhb-v0", "other-key"),
    ("Fogplan-RandomLayout-v0", "jammed-door"),
):
    for seed in (0, 1, 2, 56):
        Episode(make(level, shock), Agent(), seed)
late = [each.__name__ for each in ENTRIES if each.call != each._first_call and id(each) not in warm]
print(late, len(warm) > 5)
"""


@pytest.mark.slow
def test_warming_up_leaves_nothing_to_compile(request):
    tests = request.config.rootpath / "tests"
    run = subprocess.run([sys.executable, "-c", WARM], cwd=tests, capture_output=True, text=True, check=True)
    assert run.stdout.splitlines()[-1] == "[] True"
