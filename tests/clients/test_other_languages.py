import json
import os
import re
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from fogplan_lab.scenario import Scenario
from fogplan_lab.servers import SERVE, Server, free_address
from serving.support import BOSS, ROOT, answered, expected, sized, tool, wait_until

pytestmark = pytest.mark.slow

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


# Answers one name from a file, and leaves the rest of the client as it is.
HOSTS = """
const dns = require("node:dns").promises, fs = require("node:fs"), lookup = dns.lookup;
dns.lookup = async (name, options) => name === "planners.test"
  ? fs.readFileSync(__dirname + "/hosts", "utf8").split(" ").map((address) => ({ address, family: 4 }))
  : lookup(name, options);
dns.resolveTxt = async () => [];
"""
PLAY_UNTIL_TOLD = """
import { existsSync } from "node:fs";
import { Agent } from "./agent.js";
import { playEpisode } from "./episode.js";
const [address, envId, stop] = process.argv.slice(1);
const agent = new Agent(address);
while (!existsSync(stop)) console.log(JSON.stringify((await playEpisode(agent, envId, 3)).actions));
agent.close();
"""


def test_node_finds_a_planner_that_is_added_behind_its_name(node, services, tmp_path):
    port, hosts, stop = free_address().rpartition(":")[2], tmp_path / "hosts", tmp_path / "stop"
    hosts.write_text("127.0.0.1")
    (tmp_path / "hosts.cjs").write_text(HOSTS)
    flags = (
        "--ranker",
        services.rankers[0].address,
        "--monitor",
        services.monitors[0].address,
        "--metrics",
        "0",
    )
    flags += sized(("--max-connection-age", "1"), ())
    old, new = (Server([*SERVE, "planner", "--listen", f"127.0.0.{n}:{port}", *flags]) for n in (1, 2))
    with old, new, ThreadPoolExecutor(1) as pool:
        old.wait(), new.wait()
        script = "--require", tmp_path / "hosts.cjs", "--input-type=module", "--eval", PLAY_UNTIL_TOLD
        playing = pool.submit(node, *script, f"planners.test:{port}", BOSS, stop)
        try:
            wait_until(lambda: playing.done() or answered(old))
            # A new channel looks its name up once more after 5 s, whatever the server does.
            time.sleep(6)
            hosts.write_text("127.0.0.1 127.0.0.2")
            print(f"found after {wait_until(lambda: playing.done() or answered(new), 60):.1f} s")
        finally:
            stop.touch()
        done = playing.result()
        assert done.returncode == 0 and answered(new), done.stderr
    actions = [decision.action for decision in expected(Scenario(BOSS), (3,))]
    assert all(json.loads(line) == actions for line in done.stdout.splitlines())


def test_the_grpcurl_example_runs_as_written(services):
    (example,) = re.findall(
        r"```sh\n(grpcurl.*?)```", (ROOT / "docs/reference/protocol.md").read_text(), re.DOTALL
    )
    command = example.replace("127.0.0.1:50051", services.address).replace("grpcurl", tool("grpcurl"))
    answer = json.loads(subprocess.check_output(["bash", "-c", command]))
    assert answer["action"] == "ACTION_FORWARD" and answer["belief"]["format"] == 3
