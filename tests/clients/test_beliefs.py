import gzip
from pathlib import Path

import pytest

from fogplan import Agent, InvalidInput, load_belief, save_belief
from fogplan_core.belief import Pose
from fogplan_core.belief.ledger import BlindRun, Ledger, Trial
from fogplan_core.belief.parts import OUT_OF_REACH
from fogplan_core.world.rows import Rule
from fogplan_lab.scenario import Scenario
from fogplan_lab.worlds import from_picture
from playing import DONE, Episode, make
from serving.support import BOSS

# Written by format 1. Never write it again: every later release must open it.
STORED = Path(__file__).with_name("format-1.belief")


def test_a_saved_belief_resumes_its_episode(tmp_path):
    env, agent, ended = Scenario(BOSS).make(), Agent(), False
    obs, _ = env.reset(seed=3)
    obs = env.step(agent.act(obs).action)[0]
    while not ended:
        save_belief(agent.belief, tmp_path / "saved")
        resumed = Agent()
        resumed.belief = load_belief(tmp_path / "saved")
        decision = agent.act(obs)
        assert resumed.act(obs) == decision
        obs, _, ended, _, _ = env.step(decision.action)
    assert [path.name for path in tmp_path.iterdir()] == ["saved"]


def test_a_belief_of_format_1_still_opens():
    belief = load_belief(STORED)
    assert (belief.pose, belief.step, belief.mission) == (Pose(1, 0, 0), 5, "pick up the red ball")
    assert str(belief.goal.clauses[0].subject) == "red ball"
    assert belief.chart.moved == ((2, 0, 1, -1),) and belief.chart.tried_keys == ((3, 1, 1, -1),)
    assert belief.ledger._replace(model=Ledger().model) == Ledger(
        (Trial(2, 1, 2, 8, 2, 1),),
        (Rule("toggle", "locked yellow door", "blue key", only=True, becomes="open door"),),
        3,
        BlindRun(1, 0, 0, 1, 5),
    )
    assert belief.shelved.tiles.shape == belief.chart.tiles.shape and belief.mission in str(belief)


def test_a_belief_of_format_1_goes_on_to_win():
    stored, agent = load_belief(STORED), Agent()
    picture = (
        "########## #.......x# #........# #........# #.>k.....# #........# #........# #........# ##########"
    )
    env = from_picture(picture, mission=stored.mission, legend={"x": "red ball", "k": "blue key"})
    agent.belief, obs, ended, steps = stored, env.reset(seed=0)[0], False, 0
    while not ended:
        obs, reward, ended, truncated, _ = env.step(agent.act(obs, None if steps else DONE).action)
        steps += 1
        assert not truncated
    assert reward > 0 and agent.belief.step == stored.step + steps
    assert agent.belief.ledger.rules == stored.ledger.rules


def test_a_damaged_or_newer_file_is_refused(tmp_path):
    data, path = STORED.read_bytes(), tmp_path / "belief"
    flipped = data[:40] + bytes([data[40] ^ 1]) + data[41:]
    for bad in (b"text", flipped, gzip.compress(bytes(10**7)), *(data[:size] for size in range(len(data)))):
        path.write_bytes(bad)
        with pytest.raises(InvalidInput, match="damaged"):
            load_belief(path)
    path.write_bytes(gzip.compress(gzip.decompress(data) + b"\x08\x04"))
    with pytest.raises(InvalidInput, match="newer"):
        load_belief(path)


def test_an_inconsistent_belief_is_refused_when_embedded_too(tmp_path):
    good, agent = load_belief(STORED), Agent()
    for bad in (
        good._replace(pose=Pose(99, 0, 0)),
        good._replace(step=-1),
        good._replace(chart=None),
        "belief",
    ):
        with pytest.raises(InvalidInput, match=r"^belief"):
            agent.belief = bad
    with pytest.raises(InvalidInput, match="first step"):
        save_belief(agent.belief, tmp_path / "none")


def test_a_belief_opens_after_an_experiment_that_was_out_of_reach(tmp_path):
    belief = Episode(make("MiniGrid-KeyCorridorS3R2-v0"), Agent(experiment=True, mission="")).agent.belief
    tests = tuple(test._replace(event=test.event + OUT_OF_REACH) for test in belief.tests)
    save_belief(belief._replace(tests=tests), tmp_path / "curious.belief")
    assert tests and load_belief(tmp_path / "curious.belief").tests == tests
