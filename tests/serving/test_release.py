"""The last release's protos and Python client, taken from git, against today's."""

import json
import os
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path
from subprocess import PIPE

import pytest

from fogplan_lab.scenario import Scenario
from serving.support import BOSS, DOOR_KEY, ROOT, expected
from serving.workshop import WithLever

RELEASE = "ec4fb8c"
PACKAGES = "proto", "core", "clients/python", "services/ranker"
PLAY = """
import json, sys, gymnasium, fogplan
address, env_id, home = sys.argv[1:]
assert fogplan.__file__.startswith(home)

def episode(act, seed):
    env, actions, ended = gymnasium.make("minigrid:" + env_id), [], False
    obs, _ = env.reset(seed=seed)
    while not ended:
        actions.append(act(obs).action)
        obs, reward, terminated, truncated, _ = env.step(actions[-1] or 0)
        ended = terminated or truncated
    return actions

def in_a_batch():
    agents = fogplan.VectorAgent.connect(address, 2)
    return lambda obs: agents.act({key: [value, value] for key, value in obs.items()})[1]

plain, stream = (fogplan.Agent.connect(address, stream=each) for each in (False, True))
played = [episode(act, seed) for seed, act in enumerate((plain.act, stream.act, in_a_batch()))]
assert str(plain.belief)
print(json.dumps(played))
"""
# The simulator stays with the test, which sends each observation and is sent what the old client makes of it.
FOLLOW = """
import json, sys, fogplan
agent = fogplan.Agent.connect(sys.argv[1], **eval(sys.argv[2]))
for line in sys.stdin:
    first, obs = json.loads(line)
    if first:
        agent.reset(keep_rules=True)
    decision = agent.act(obs)
    print(json.dumps([decision.action, decision.reason, str(agent.belief)]), flush=True)
"""


@pytest.fixture(scope="module")
def release(tmp_path_factory):
    archive = subprocess.run(["git", "archive", RELEASE, *PACKAGES], cwd=ROOT, capture_output=True)
    if archive.returncode:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"this needs a clone with commit {RELEASE}")
    folder = tmp_path_factory.mktemp("release")
    subprocess.run(["tar", "-x"], input=archive.stdout, cwd=folder, check=True)
    return folder


def variables_for(release):
    return os.environ | {"PYTHONPATH": os.pathsep.join(str(release / each) for each in PACKAGES)}


def test_the_protos_break_nothing_that_was_released(release):
    buf = Path(sys.executable).with_name("buf")
    subprocess.run([buf, "breaking", ROOT / "proto", "--against", release / "proto"], check=True)


@pytest.mark.parametrize("env_id", [DOOR_KEY, BOSS])
def test_the_released_client_plays_whole_episodes(release, services, env_id):
    output = subprocess.check_output(
        [sys.executable, "-c", PLAY, services.address, env_id, release], env=variables_for(release)
    )
    assert json.loads(output.splitlines()[-1]) == [
        [decision.action for decision in expected(Scenario(env_id), (seed,))] for seed in range(3)
    ]


@contextmanager
def released_agent(release, services, **options):
    """Gives a function that plays an episode, and returns each step's action, reason and printed belief."""
    command = [sys.executable, "-c", FOLLOW, services.address, repr(options)]
    with subprocess.Popen(command, env=variables_for(release), stdin=PIPE, stdout=PIPE, text=True) as client:

        def play(env):
            (obs, _), steps, over = env.reset(seed=0), [], False
            while not over:
                print(
                    json.dumps([not steps, obs], default=lambda part: part.tolist()),
                    file=client.stdin,
                    flush=True,
                )
                steps.append(json.loads(client.stdout.readline()))
                obs, reward, terminated, truncated, _ = env.step(steps[-1][0] or 0)
                over = terminated or truncated
            assert reward > 0
            return steps

        yield play


def test_the_released_client_opens_its_beliefs_and_keeps_each_kind_of_rule(release, services):
    shocks = "other-key", "fragile-key", "stiff-door", "long-stride"
    levels = [Scenario(DOOR_KEY, shocks=(each,)) for each in shocks]
    for level in (*levels, Scenario("MiniGrid-Dynamic-Obstacles-8x8-v0")):
        with released_agent(release, services) as play:
            first, second = play(level.make()), play(level.make())
        assert "rule: " not in first[0][2] and "rule: " in second[0][2], level
        assert "learned: " in second[0][1] and len(second) <= len(first), level


def test_the_released_client_can_read_what_it_has_no_words_for(release, services):
    with released_agent(release, services, tile_types={11: "solid"}) as play:
        assert any(reason.startswith("experiment") for _, reason, _ in play(WithLever()))
        for env_id in "MiniGrid-LockedRoom-v0", "MiniGrid-MemoryS7-v0", "BabyAI-KeyCorridorS3R3-v0":
            play(Scenario(env_id).make())
