import json
import os
import re
import subprocess
import sys

import pytest

from fogplan_lab.scenario import Scenario
from serving.support import BOSS, ROOT, expected, tool

NODE = ROOT / "clients/node"


@pytest.fixture
def node(services):
    program = tool("node")
    if not (NODE / "node_modules").is_dir() and not os.environ.get("CI"):
        pytest.skip("run `npm ci` in clients/node")
    variables = os.environ | {"FOGPLAN_CONNECT": services.address, "PYTHON": sys.executable}
    return lambda *words: subprocess.run(
        [program, *words], cwd=NODE, env=variables, capture_output=True, text=True, timeout=120
    )


def test_the_node_clients_own_tests_pass(node):
    done = node("--test", "--test-reporter=tap", "agent.test.js")
    assert done.returncode == 0 and "# pass 3" in done.stdout, done.stdout


def test_node_plays_the_same_episode_as_python(node, services):
    done = node("play.js", services.address, BOSS, "3")
    assert json.loads(done.stdout)["actions"] == [
        decision.action for decision in expected(Scenario(BOSS), (3,))
    ]


def test_the_grpcurl_example_runs_as_written(services):
    (example,) = re.findall(r"```sh\n(grpcurl.*?)```", (ROOT / "docs/protocol.md").read_text(), re.DOTALL)
    command = example.replace("127.0.0.1:50051", services.address).replace("grpcurl", tool("grpcurl"))
    answer = json.loads(subprocess.check_output(["bash", "-c", command]))
    assert answer["action"] == "ACTION_FORWARD" and answer["belief"]["format"] == 1
