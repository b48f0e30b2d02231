"""In a user's own world, embedded and remote learn the same rules and take the same actions."""

from functools import partial
from operator import add

import numpy as np
import pytest
from gymnasium.wrappers import TransformReward
from minigrid.wrappers import FullyObsWrapper

from fogplan import Agent, VectorAgent, load_belief, remote, save_belief
from fogplan_lab.episode import play, run_episode
from fogplan_lab.scenario import Scenario
from serving.public_form import step_expanded
from serving.support import DOOR_KEY, metric
from serving.workshop import ACTIONS, DESCRIBED, MISSIONS, RENUMBERED, Renumbered, WithLever, episodes

CASES = {
    "undescribed": (WithLever, {}),
    "experiment": (WithLever, {"experiment": True, "costs": True}),
    "no mission": (WithLever, {"experiment": True, "mission": ""}),
    "described": (WithLever, {"world": DESCRIBED}),
    "full view": (lambda: FullyObsWrapper(WithLever()), {"world": DESCRIBED, "costs": True}),
    "renumbered": (Renumbered, {"world": RENUMBERED, "costs": True}),
    "own names": (
        WithLever,
        {"world": DESCRIBED, "mission": MISSIONS[0]},
    ),
    "tile types": (WithLever, {"tile_types": {11: "solid", 12: "deadly"}}),
    "shocked": (Scenario(DOOR_KEY, shocks=("other-key", "exchanged-turns")).make, {}),
}


@pytest.fixture(params=["packed", "expanded"])
def connect(request, services, monkeypatch):
    if request.param == "expanded":
        monkeypatch.setattr(remote.Remote, "_step", step_expanded)
    return partial(Agent.connect, services.address, retry_for=0)


@pytest.mark.parametrize("case", CASES)
def test_both_decide_and_learn_alike(connect, case):
    make, options = CASES[case]
    embedded = Agent("frontier", **options)
    expected = episodes(embedded, make(), 3)
    assert expected[-1][1] > 0
    with connect(**options) as agent:
        assert episodes(agent, make(), 3) == expected
        assert (agent.world, agent.belief.ledger) == (embedded.world, embedded.belief.ledger)
        assert str(agent.belief) == str(embedded.belief)
    assert bool(agent.belief.ledger.rules) == ("world" not in options)


def test_both_learn_what_the_action_numbers_do(connect):
    def learned(agent):
        env, executed = Renumbered(), None
        obs, _ = env.reset(seed=0)
        for action in (29, 27, 25, 30, 27, 25, 29, 27, 29, 27):
            agent.act(obs, executed)
            obs, executed = env.step(action)[0], action
        return agent.belief.pose, agent.belief.ledger

    options = {"world": RENUMBERED.with_rows((), actions=tuple(ACTIONS[::-1])), "experiment": True}
    with connect(**options) as agent:
        assert learned(agent) == learned(Agent("frontier", **options))
        assert agent.world.parts.actions[25] == "north"


def test_both_explain_alike(connect):
    def ranked(agent):
        ((decisions, _),) = episodes(agent, Scenario(DOOR_KEY).make(), 1)
        return [each.ranked and [part.tolist() for part in each.ranked] for each in decisions]

    with connect(explain=True) as agent:
        assert ranked(agent) == (expected := ranked(Agent("frontier", explain=True))) and any(expected)


def test_a_remote_agent_judges_episodes_whatever_a_step_pays(services):
    env = Scenario("MiniGrid-LavaCrossingS9N2-v0").make()
    with Agent.connect(services.address) as agent:
        truth = [list(play(env, agent, seed, 0.4))[-1].reward > 0 for seed in range(10)]
        for shift in (-1, 0.01):
            shifted = TransformReward(env, partial(add, shift))
            assert [run_episode(shifted, agent, seed, 0.4).success for seed in range(10)] == truth
    assert len(set(truth)) == 2


def test_vectors_whose_episodes_end_apart_learn_alike(services):
    def play(agents):
        envs, taken, actions = [WithLever() for _ in range(agents.n)], [], None
        seen = [env.reset(seed=0)[0] for env in envs]
        for step in range(70):
            batch = {key: [obs[key] for obs in seen] for key in seen[0]}
            taken.append(list(agents.act(batch, actions)))
            # Each slot dawdles for as many steps as its index.
            actions = [0 if step < slot else each.action or 0 for slot, each in enumerate(taken[-1])]
            seen, rewards, over, *_ = map(list, zip(*map(WithLever.step, envs, actions), strict=True))
            agents.end_episode(
                {key: [obs[key] for obs in seen] for key in batch}, rewards, over, None, actions
            )
            agents.reset(over, keep_rules=True)
            for slot in np.flatnonzero(over):
                seen[slot] = envs[slot].reset()[0]
        return taken, agents.worlds

    with VectorAgent.connect(services.address, 3) as agents:
        taken, worlds = play(agents)
    assert (taken, worlds) == play(VectorAgent(3, "frontier"))
    assert all(world.declared.rules for world in worlds)


def test_an_episode_that_begins_unannounced_keeps_the_names_of_its_tiles(connect):
    env = FullyObsWrapper(WithLever())
    with connect(world=DESCRIBED) as agent:
        for _ in range(2):
            (obs, _), over = env.reset(seed=0), False
            while not over:
                obs, reward, *ends, _ = env.step(agent.act(obs).action)
                over = any(ends)
            assert reward > 0 and "orange lever" in str(agent.belief)
        assert agent.belief.step == env.unwrapped.step_count - 1


def test_experiments_and_rules_are_counted(services):
    def counts():
        names = "fogplan_experiments_total", "fogplan_rules_learned_total"
        return np.array([metric(services.planners[0], name) for name in names])

    with Agent.connect(services.address) as agent:
        before = counts()
        ((decisions, _),) = episodes(agent, WithLever(), 1)
        experiments = sum(each.replanned and each.subgoal.purpose.name == "EXPERIMENT" for each in decisions)
        assert (counts() - before).tolist() == [experiments, len(agent.belief.ledger.rules)]
        assert experiments and agent.belief.ledger.rules


def test_a_saved_belief_holds_its_world(tmp_path):
    agent = Agent(world=RENUMBERED)
    episodes(agent, Renumbered(), 1, most_steps=3)
    save_belief(agent.belief, tmp_path / "saved")
    assert "orange lever" in str(agent.belief) == str(load_belief(tmp_path / "saved"))
