"""What a decision gives beyond its action: varied moves, and what is being done now."""

import gymnasium as gym
import pytest
from minigrid.wrappers import FullyObsWrapper

from fogplan import Agent, VectorAgent, action_array
from fogplan_core.world.actions import ACTION_NAMES
from fogplan_lab.mechanics import course
from playing import DROP, FORWARD, PICKUP, TOGGLE, Episode, make


def test_a_temperature_gives_varied_wins_that_its_seed_repeats():
    env = make("MiniGrid-Empty-8x8-v0")
    cool, warm = (
        [Episode(env, Agent(temperature=heat, seed=seed)) for seed in range(20)] for heat in (0.4, 1.5)
    )
    assert all(each.won and not each.divergences for each in cool + warm)
    assert len({tuple(each.actions) for each in warm}) == 20
    assert sum(len(each.steps) for each in cool) < sum(len(each.steps) for each in warm)
    assert Episode(env, Agent(temperature=1.5, seed=3)).actions == warm[3].actions

    envs, agents = gym.make_vec("MiniGrid-Empty-8x8-v0", 2, "sync"), VectorAgent(2, temperature=1.5, seed=2)
    obs, _ = envs.reset(seed=[0, 0])
    for step in range(10):
        actions = action_array(agents.act(obs))
        assert actions.tolist() == [warm[2].actions[step], warm[3].actions[step]]
        obs, *_ = envs.step(actions)


@pytest.mark.parametrize(
    "level", ["MiniGrid-DoorKey-8x8-v0", "MiniGrid-BlockedUnlockPickup-v0", "BabyAI-BossLevel-v0"]
)
def test_every_interaction_is_the_subgoal_of_the_steps_that_lead_to_it(level):
    env, checked = make(level), 0
    for seed in range(15):
        decisions = Episode(env, seed=seed).decisions
        for last, made in enumerate(decisions):
            step = last if made.action in (PICKUP, DROP, TOGGLE) else -1
            while step >= 0 and last - step < 60 and (step == last or decisions[step].action <= FORWARD):
                deed = decisions[step].intent.deeds[0]
                assert (
                    deed == made.intent.deeds[0]._replace(steps=last - step)
                    and deed.action == ACTION_NAMES[made.action]
                )
                checked, step = checked + 1, -1 if decisions[step].replanned else step - 1
    assert checked > 100


def test_the_sentence_gives_the_chain_of_purposes():
    seen = FullyObsWrapper(make("MiniGrid-DoorKey-8x8-v0")).reset(seed=0)[0]
    sentence = Agent(mission="get to the goal").act(seen).intent.sentence
    assert sentence.startswith("pick up the yellow key, ") and "step" in sentence
    assert sentence.endswith(", to unlock the yellow door, to reach the green goal")


@pytest.mark.parametrize("level", ["MiniGrid-BlockedUnlockPickup-v0", "MiniGrid-KeyCorridorS4R3-v0"])
def test_costs_lead_to_the_key_when_a_look_needs_one(level):
    env = make(level)
    best, cool = ([Episode(env, Agent(temperature=heat), seed) for seed in range(10)] for heat in (0, 0.2))
    assert all(each.won for each in cool)
    assert sum(len(each.steps) for each in cool) < 1.2 * sum(len(each.steps) for each in best)


@pytest.mark.parametrize(("name", "deed"), [("tool", "toggle the"), ("crate", "step at the")])
def test_only_doors_and_boxes_are_said_to_be_opened(name, deed):
    env = course(name, agent_view_size=3)
    decisions = [each for seed in range(4) for each in Episode(env, Agent(world=env.truth), seed).decisions]
    said = [each for each in decisions if "is hidden" in each.reason]
    assert said and all(each.reason.startswith(deed) and deed in each.intent.sentence for each in said)
