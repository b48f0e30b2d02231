"""Each check passes on the product, and fails once the part that it names is broken."""

import numpy as np
import pytest

from fogplan import DivergenceKind, World
from fogplan_core.belief import Plan
from fogplan_core.frontier import FrontierRanker
from fogplan_core.ports import Ranking
from fogplan_lab.episode import play
from fogplan_lab.paper.parts import reactive
from fogplan_lab.paper.parts.arms import (
    LOCKS_DO_NOT_BLOCK,
    Arm,
    PlainBfs,
    fog_gate,
    stubborn_gate,
    ungated,
    view_of,
)
from fogplan_lab.paper.parts.frozen_map import FrozenMap
from fogplan_lab.paper.parts.prior import WithPrior
from fogplan_lab.paper.sections import composition, controls, exactness, gating, probe, proposers, theorems
from fogplan_lab.paper.trials import (
    DOOR_KEY,
    GO_TO_OBJ,
    GO_TO_OBJ_MAZE,
    JAMMED_DOOR,
    Setup,
    Trials,
    run_trials,
)
from fogplan_lab.true_map import true_tiles
from fogplan_lab.worlds import from_picture
from fogplan_ranker.load import checkpoint_named, model_of
from playing import FORWARD, LEFT, make

pytestmark = pytest.mark.slow

FRONTIER, SEEDS = FrontierRanker(), range(6)


class Scored:
    def __init__(self, score):
        self.of = score

    def score(self, queries, deadline=None):
        return Ranking([np.asarray(self.of(query), np.float32) for query in queries], "test")


@pytest.mark.parametrize("is_exact", [exactness.belief_is_exact, exactness.pose_is_exact])
def test_exactness_fails_when_steps_are_longer_than_reckoned(is_exact):
    arm = Arm(FRONTIER, monitor=False)
    assert all(is_exact(DOOR_KEY.make(), arm, seed) for seed in SEEDS)
    assert not all(is_exact(make(DOOR_KEY.env_id, "long-stride", max_steps=60), arm, seed) for seed in SEEDS)


def test_without_the_lock_rule_the_planner_ignores_the_key_and_walks_at_the_door():
    env, ablated = composition.interleaving_layout(0), Arm(FRONTIER, world=LOCKS_DO_NOT_BLOCK)
    assert composition.walks_away(env, Arm(FRONTIER))[0]
    assert not composition.walks_away(env, ablated)[0]
    found = [each.kind for step in play(env, ablated, 0) for each in step.decision.divergences]
    assert DivergenceKind.BLOCKED_TRANSITION in found
    assert env.unwrapped.carrying is None


def test_a_key_on_the_way_is_not_interleaving():
    env = from_picture("####### #>kL.G# #######", see_through_walls=True)
    assert run_trials(env, Arm(FRONTIER), range(1)).won == [True]
    assert not composition.walks_away(env, Arm(FRONTIER))[0]


@pytest.mark.parametrize("text", ["grab the key", "go to the box", "nab the box"])
def test_other_meanings_and_unknown_words_are_not_paraphrases(text):
    assert composition.is_understood(Setup(), "UnlockPickup", "lift the box", 0)
    assert not composition.is_understood(Setup(), "UnlockPickup", text, 0)


def test_a_task_without_a_drop_has_no_inventory_cycle():
    assert composition.hands_of_a_win(DOOR_KEY.make(), Arm(FRONTIER), 0) == [False, True]


def test_a_ranker_that_reads_the_simulator_is_caught():
    env = DOOR_KEY.make()

    def peek(query):
        return np.random.default_rng(true_tiles(env.unwrapped).ravel().tolist()).random(len(query.candidates))

    assert not any(controls.swayed_steps(env, Arm(FRONTIER), seed)[0] for seed in SEEDS)
    assert any(controls.swayed_steps(env, Arm(Scored(peek)), seed)[0] for seed in SEEDS)


def test_a_planner_that_ignores_its_belief_is_caught():
    class Forgetful(Arm):
        def ask(self, observation, belief, executed_action):
            return super().ask(observation, None, None)

    env = make(DOOR_KEY.env_id, max_steps=30)
    assert any(controls.swayed_steps(env, Arm(FRONTIER), seed)[1] for seed in SEEDS)
    assert not any(controls.swayed_steps(env, Forgetful(FRONTIER), seed)[1] for seed in SEEDS)


def test_the_controls_leave_the_episode_as_it_was():
    env = DOOR_KEY.make()
    steps = [controls.swayed_steps(env, Arm(FRONTIER), seed)[2] for seed in SEEDS]
    assert steps == run_trials(env, Arm(FRONTIER), SEEDS).steps


def test_the_firewall_catches_a_map_that_is_written_in_rollouts(monkeypatch):
    env, ranker = GO_TO_OBJ.make(), WithPrior(Setup().ranker(), FrozenMap({}))
    assert not any(controls.writes_weights(env, ranker, seed) for seed in SEEDS)
    monkeypatch.setattr(
        FrozenMap, "values", lambda self, view: self.table.setdefault(view.tobytes(), [1] * 3)
    )
    assert any(controls.writes_weights(env, ranker, seed) for seed in SEEDS)


def test_the_firewall_catches_a_change_in_the_rankers_weights(monkeypatch):
    ranker = model_of(checkpoint_named("learned"), "cpu")
    rank = type(ranker).rank

    def drift(self, *arguments):
        self._network.direct[0] += 1e-3
        return rank(self, *arguments)

    monkeypatch.setattr(type(ranker), "rank", drift)
    assert controls.writes_weights(GO_TO_OBJ_MAZE.make(), ranker, 0)


def test_a_tight_limit_is_the_one_that_the_baseline_misses_in_three_of_eight():
    def trials(steps):
        return Trials([True] * 8, steps, [0] * 8, [False] * 8)

    baseline = trials(list(range(10, 18)))
    assert proposers.gain_under_limit(trials([14] * 8), baseline).value == 0.375
    assert proposers.gain_under_limit(trials([15] * 8), baseline).value == -0.625


def test_plans_through_a_lock_or_into_fog_are_hallucinations():
    env, arm = composition.interleaving_layout(0), Arm(FRONTIER)
    assert not controls.hallucinates(env, arm, 0)
    assert controls.hallucinates(env, Arm(FRONTIER, world=LOCKS_DO_NOT_BLOCK), 0)
    next(play(make("MiniGrid-Empty-16x16-v0"), arm, 0))
    assert not controls.is_unwitnessed(arm.belief._replace(plan=Plan(bytes([FORWARD] * 6))))
    assert controls.is_unwitnessed(arm.belief._replace(plan=Plan(bytes([FORWARD] * 7))))


def test_the_probe_tells_a_flat_ranker_and_a_backward_one_from_ours():
    env, seeds, learned = make(GO_TO_OBJ_MAZE.env_id, max_steps=60), range(20), Setup().ranker()
    flat = probe.probe(env, Scored(lambda query: np.zeros(len(query.candidates))), seeds)
    assert [figure.value for figure in flat] == [0, 0, 0.5]
    backward = Scored(lambda query: -learned.score([query]).scores[0])
    assert probe.probe(env, backward, seeds)[2].high < 0.5 < probe.probe(env, learned, seeds)[2].low


def test_spearman_is_the_correlation_of_mean_ranks():
    assert probe.spearman(np.array([1, 5, 90]), np.array([3, 2, -np.inf])) == -1
    tied = probe.spearman(np.array([1, 2, 2, 9]), np.array([4, 3, 7, 8]))
    assert tied == pytest.approx(np.corrcoef([1, 2.5, 2.5, 4], [2, 1, 3, 4])[0, 1])


def test_the_gates_differ_in_how_often_they_replan():
    env = make("MiniGrid-DoorKey-16x16-v0")
    replans = [
        np.mean(
            [step.decision.replanned for seed in SEEDS for step in play(env, Arm(FRONTIER, gate=gate), seed)]
        )
        for gate in (stubborn_gate, None, fog_gate, ungated)
    ]
    assert replans[0] < replans[1] < replans[2] < replans[3] == 1
    every_step = run_trials(env, Arm(FRONTIER, gate=ungated), SEEDS)
    assert gating.cut(every_step, every_step).value == 0


def test_plain_bfs_wins_what_it_can_see_and_does_not_explore():
    in_sight, behind_a_door = "###### #>..G# ######", "###### #>.DG# ######"
    for picture, wins in ((in_sight, True), (behind_a_door, False)):
        env = from_picture(picture, max_steps=40)
        assert run_trials(env, PlainBfs(), range(1)).won == [wins]
        assert run_trials(env, Arm(FRONTIER), range(1)).won == [True]


def test_containment_fails_if_the_guard_takes_walls_for_floor():
    env = theorems.LAVA.make()
    assert not any(theorems.steps_unsafely(env, seed) for seed in SEEDS)
    careless = World(tiles={"wall": {"walkable": True}})
    assert any(theorems.steps_unsafely(env, seed, careless) for seed in SEEDS)


def test_a_cycle_does_not_reach_the_anchor_if_steps_are_free(monkeypatch):
    assert theorems.cycle_value(1, 1000) == pytest.approx(-1, abs=1e-3)
    monkeypatch.setattr(reactive, "STEP_REWARD", 0)
    assert theorems.cycle_value(1, 1000) == pytest.approx(0, abs=1e-3)


@pytest.mark.parametrize("learning_rate", [0.5, 150, 250])
def test_the_error_changes_by_the_lemmas_factor_and_grows_past_its_bound(learning_rate):
    view = view_of(from_picture("### #># ###").reset(seed=0)[0])
    learner = reactive.OmegaTd(learning_rate=learning_rate)
    learner.learn(view, LEFT, view)
    factor = (learner.values(view)[LEFT] + 1) / (reactive.UNTRIED + 1)
    assert factor == pytest.approx(1 - learning_rate * (1 - reactive.DISCOUNT))
    assert (abs(factor) < 1) == (learning_rate < 2 / (1 - reactive.DISCOUNT))


def test_only_the_monitor_breaks_the_fixed_point_at_a_jammed_door():
    env = JAMMED_DOOR.make()
    assert all(theorems.is_stuck(env, Arm(FRONTIER, monitor=False), seed) for seed in SEEDS)
    assert not any(theorems.is_stuck(env, Arm(FRONTIER), seed) for seed in SEEDS)
