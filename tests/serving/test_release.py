"""The last release's protos and Python client, taken from git, against today's."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from fogplan_lab.scenario import Scenario
from serving.support import BOSS, DOOR_KEY, ROOT, expected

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


@pytest.fixture(scope="module")
def release(tmp_path_factory):
    archive = subprocess.run(["git", "archive", RELEASE, *PACKAGES], cwd=ROOT, capture_output=True)
    if archive.returncode:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"this needs a clone with commit {RELEASE}")
    folder = tmp_path_factory.mktemp("release")
    subprocess.run(["tar", "-x"], input=archive.stdout, cwd=folder, check=True)
    return folder


def test_the_protos_break_nothing_that_was_released(release):
    buf = Path(sys.executable).with_name("buf")
    subprocess.run([buf, "breaking", ROOT / "proto", "--against", release / "proto"], check=True)


@pytest.mark.parametrize("env_id", [DOOR_KEY, BOSS])
def test_the_released_client_plays_whole_episodes(release, services, env_id):
    variables = os.environ | {"PYTHONPATH": os.pathsep.join(str(release / each) for each in PACKAGES)}
    output = subprocess.check_output(
        [sys.executable, "-c", PLAY, services.address, env_id, release], env=variables
    )
    assert json.loads(output.splitlines()[-1]) == [
        [decision.action for decision in expected(Scenario(env_id), (seed,))] for seed in range(3)
    ]
