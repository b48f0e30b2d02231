"""What the shipped model expects in the fog, and what it does with that."""

import copy
import gc
from contextlib import closing

import numpy as np
import pytest

from fogplan import Agent
from fogplan_core.belief import Belief
from fogplan_core.belief.value import compiled_world_of
from fogplan_core.prediction import Prediction
from fogplan_core.world.tiles import UNSEEN
from fogplan_lab.episode import play
from fogplan_lab.rendering.heat import HOT, heat_map
from fogplan_lab.rendering.scene import SceneBuilder
from fogplan_lab.rendering.sprites import sprite
from fogplan_lab.servers import cluster
from fogplan_lab.truth import cell_of, things_in
from fogplan_ranker.load import checkpoint_named, model_of
from playing import Episode, make


def predictions(env, seed, agent=None):
    """Each with the corner of its maps on the level's own grid, while the level is as it was made for."""
    agent, observation = agent or Agent(explain=True), env.reset(seed=seed)[0]
    (x, y), over = cell_of(env.unwrapped.agent_pos), False
    agent.reset()
    while not over:
        decision = agent.act(observation)
        if decision.prediction:
            yield decision.prediction, np.array([x + decision.prediction.left, y + decision.prediction.top])
        observation, _, *endings, _ = env.step(decision.action)
        over = any(endings)


def test_the_goal_is_expected_in_its_corner_and_the_belief_stays_blind_to_it():
    agent = Agent(explain=True)
    prediction, corner = next(predictions(make("MiniGrid-Empty-16x16-v0"), 0, agent))
    assert prediction.wanted[tuple((14, 14) - corner)] > 0.5
    assert prediction.walls[tuple((15, 14) - corner)] > 0.5 > prediction.walls[tuple((13, 13) - corner)]
    assert np.count_nonzero(agent.belief.chart.tiles) <= 49


def test_the_room_that_the_mission_names_is_expected_to_hold_the_key():
    env = make("MiniGrid-LockedRoom-v0")
    for seed in range(5):
        chances = [
            prediction.wanted[tuple(cell - corner)]
            for prediction, corner in predictions(env, seed)
            for cell, thing in things_in(env.unwrapped).items()
            if thing.type == "key"
        ]
        # Six rooms of some 33 cells each could hold it.
        assert max(chances) > 0.02


def test_the_walls_of_unseen_rooms_are_predicted():
    env, right = make("BabyAI-GoToObjMaze-v0"), []
    for seed in range(8):
        for prediction, corner in predictions(env, seed):
            sure = np.argwhere(prediction.walls > 0.9) + corner
            right += [x % 7 == 0 or y % 7 == 0 for x, y in sure.tolist()]
    assert len(right) > 1000 and np.mean(right) > 0.97


@pytest.mark.parametrize(
    ("level", "most"), [("Empty-16x16", 29), ("DoorKey-16x16", 46), ("LavaGapS7", 12), ("LockedRoom", 60)]
)
def test_a_prediction_is_acted_on(level, most):
    episodes = [Episode(make(f"MiniGrid-{level}-v0"), Agent(), seed) for seed in range(20)]
    assert all(each.won for each in episodes)
    assert np.mean([len(each.actions) for each in episodes]) <= most


def test_a_room_that_only_looks_like_empty_costs_little():
    env = make("Fogplan-Hall-v0")
    learned, frontier = (
        sum(len(Episode(env, agent, seed).actions) for seed in range(300))
        for agent in (Agent(), Agent("frontier"))
    )
    assert learned < 1.1 * frontier


def test_in_a_world_unlike_its_training_it_acts_as_the_frontier_score_does():
    env = make("MiniGrid-MemoryS13-v0")
    for seed in range(5):
        learned, frontier = Episode(env, Agent(explain=True), seed), Episode(env, Agent("frontier"), seed)
        assert learned.actions == frontier.actions
        assert any(each.ranked for each in learned.decisions)
        assert not any(each.prediction for each in learned.decisions)


def test_a_likeness_is_given_up_once_the_goal_is_not_where_it_or_a_mirror_image_has_it():
    env, agent = make("MiniGrid-DoorKey-16x16-v0"), Agent(explain=True)
    env.reset(seed=2)
    level, predicted, over = env.unwrapped, [], False
    level.grid.set(14, 14, None)
    observation = level.gen_obs()
    while not over:
        decision = agent.act(observation)
        predicted += [bool(decision.prediction)] if decision.ranked else []
        over = decision.action is None
        observation = env.step(decision.idle_action if over else decision.action)[0]
    assert predicted[0] and not predicted[-1]


def test_a_copy_of_a_ranker_has_an_atlas_of_its_own(queries):
    ranker = model_of(checkpoint_named("learned"), "cpu")  # not the one that all agents share
    expected, twin = np.concatenate(ranker.score(queries).scores), copy.deepcopy(ranker)
    ranker.atlas.__getstate__()["chances"][:] = 0
    del ranker
    gc.collect()
    assert np.array_equal(np.concatenate(twin.score(queries).scores), expected)


@pytest.mark.slow
def test_servers_explain_as_an_embedded_agent_does():
    env = make("MiniGrid-KeyCorridorS4R3-v0")
    with cluster() as servers, closing(Agent.connect(servers.address, explain=True)) as remote:
        theirs, ours = ([each for each, _ in predictions(env, 1, agent)] for agent in (remote, None))
    assert theirs == ours and len(ours) > 3


def test_the_heat_map_glows_where_the_goal_is_expected_and_covers_fog_alone():
    env, agent = make("MiniGrid-Empty-16x16-v0"), Agent(explain=True)
    builder, scenes = SceneBuilder(env.unwrapped), []
    list(play(env, agent, 0, watch=lambda decision: scenes.append(builder.scene(agent.belief, decision))))
    assert scenes[0].heat[14, 14] == HOT != scenes[0].heat[15, 14]
    inside = [(scene, cell) for scene in scenes for cell in scene.heat if 0 <= min(cell) <= max(cell) < 16]
    assert not any(scene.belief.tiles[cell] for scene, cell in inside)


def test_a_faint_chance_is_drawn_almost_as_the_fog_around_it():
    (faint,) = heat_map(Prediction(0, 0, 1, bytes([1, 0, 1]), 0.001)).values()
    assert faint == pytest.approx(sprite(compiled_world_of(Belief()), UNSEEN, 4)[0, 0].tolist(), abs=2)
