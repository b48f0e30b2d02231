"""The planner counts each outcome that a client reports, once."""

import gymnasium as gym
import pytest

from fogplan import Agent, Recorder, VectorAgent, action_array
from playing import make
from serving.support import metric
from tracing import play_recorded

pytestmark = pytest.mark.slow

OUTCOMES = "won", "lost", "cut_short", "unknown"
EMPTY = "MiniGrid-Empty-5x5-v0"


@pytest.fixture
def counted(services):
    """Gives the outcomes that have been counted during the test."""

    def totals():
        return {
            each: metric(services.planners[0], "fogplan_episodes_total", outcome=each) for each in OUTCOMES
        }

    before = totals()
    return lambda: {each: count - before[each] for each, count in totals().items() if count != before[each]}


def test_end_episode_counts_once_although_it_previews_the_step(services, counted):
    with Agent.connect(services.address) as agent:
        for env in (
            make(EMPTY),
            make(EMPTY, max_steps=2),
            make("Fogplan-Mechanics-v0", mechanics="hotfloor"),
        ):
            play_recorded(Recorder(agent), env)
    assert counted() == {"won": 1, "cut_short": 1, "lost": 1}


def test_the_commands_report_their_outcomes(services, counted, fogplan):
    fogplan("eval", EMPTY, "--episodes", 3, "--workers", 1, "--connect", services.address)
    assert counted() == {"won": 3}


@pytest.mark.parametrize("knows_the_mode", [True, False])
@pytest.mark.parametrize(("reports", "outcome"), [(True, "won"), (False, "unknown")])
def test_a_vector_agent_counts_each_ending_once(services, counted, knows_the_mode, reports, outcome):
    envs, endings = gym.make_vec(EMPTY, 2), 0
    mode = envs.metadata["autoreset_mode"] if knows_the_mode else None
    with VectorAgent.connect(services.address, 2) as agents:
        decisions = agents.act(envs.reset(seed=0)[0])
        for _ in range(14):
            observations, rewards, terminated, truncated, _ = envs.step(action_array(decisions))
            if reports:
                agents.end_episode(observations, rewards, terminated, truncated)
            agents.finish(terminated | truncated, mode)
            decisions, endings = agents.act(observations), endings + terminated.sum()
    assert endings == 4 and counted() == {outcome: endings}
