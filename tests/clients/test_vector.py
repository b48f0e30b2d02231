import gymnasium
import numpy as np
import pytest
from gymnasium.vector import AutoresetMode

from fogplan import Agent, InvalidInput, VectorAgent, action_array
from serving.support import BOSS, DOOR_KEY, sized


def vector_of(env_id, n, mode, kind="sync"):
    options = {"autoreset_mode": mode} | (
        {"shared_memory": False, "context": "spawn"} if kind == "async" else {}
    )
    return gymnasium.make_vec(f"minigrid:{env_id}", n, kind, vector_kwargs=options)


@pytest.mark.slow
@pytest.mark.parametrize("remote", [False, True])
def test_256_slots_act_as_256_single_agents(remote, services):
    n, random = 256, np.random.default_rng(0)
    envs, singles = vector_of(BOSS, n, AutoresetMode.SAME_STEP), [Agent("frontier") for _ in range(n)]
    (obs, _), executed = envs.reset(seed=0), [None] * n
    with VectorAgent.connect(services.address, n) if remote else VectorAgent(n, "frontier") as agents:
        for _ in range(sized(20, 200)):
            decisions = agents.act(obs, executed)
            rows = [{key: column[slot] for key, column in obs.items()} for slot in range(n)]
            assert decisions == list(map(Agent.act, singles, rows, executed))
            executed = np.where(random.random(n) < 0.05, random.integers(6, size=n), action_array(decisions))
            obs, _, terminated, truncated, _ = envs.step(executed)
            agents.reset(terminated | truncated)
            for slot in np.flatnonzero(terminated | truncated):
                singles[slot].reset()
        assert [str(belief) for belief in agents.beliefs] == [str(single.belief) for single in singles]


@pytest.mark.parametrize(
    ("mode", "kind"), [*((mode, "sync") for mode in AutoresetMode), (AutoresetMode.NEXT_STEP, "async")]
)
def test_each_autoreset_mode_starts_every_episode_afresh(mode, kind):
    envs, agents, rewards = vector_of(DOOR_KEY, 2, mode, kind), VectorAgent(2), []
    obs, _ = envs.reset(seed=0)
    for _ in range(120):
        decisions = agents.act(obs)
        assert not any(decision.divergences for decision in decisions)
        obs, reward, terminated, truncated, _ = envs.step(action_array(decisions))
        ended = terminated | truncated
        agents.finish(ended, envs.metadata["autoreset_mode"])
        rewards += reward[ended].tolist()
        if mode == AutoresetMode.DISABLED and ended.any():
            obs, _ = envs.reset(options={"reset_mask": ended})
    envs.close()
    assert len(rewards) >= 8 and min(rewards) > 0.9


@pytest.mark.parametrize("remote", [False, True])
def test_a_bad_slot_is_named_and_changes_nothing(remote, services):
    obs, _ = vector_of(DOOR_KEY, 3, AutoresetMode.NEXT_STEP).reset(seed=0)
    with VectorAgent.connect(services.address, 3) if remote else VectorAgent(3) as agents:
        with pytest.raises(InvalidInput, match=r"frobnicate.*slot 1"):
            agents.act(obs | {"mission": ("", "frobnicate", "")})
        with pytest.raises(InvalidInput, match="batch of 3"):
            agents.act(obs | {"direction": obs["direction"][:2]})
        with pytest.raises(InvalidInput, match="3 booleans"):
            agents.reset([0, 1, 2])
        assert agents.beliefs == (None,) * 3
        decisions = agents.act(obs | {"mission": ("",) * 3})
        assert {decision.action for decision in decisions} == {None}
        assert action_array(decisions).tolist() == [0, 0, 0]
