"""`fogplan serve` as an operator meets it."""

import io
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from fogplan import Agent, InvalidInput
from fogplan_cli.serve_layout import default_workers
from fogplan_lab.scenario import Scenario
from fogplan_lab.servers import SERVE, Server, free_address
from fogplan_serving.address import parse_addresses
from serving.support import (
    DOOR_KEY,
    channel_to,
    decisions,
    expected,
    is_healthy,
    metric,
    traffic,
    wait_until,
)

pytestmark = pytest.mark.slow

LEVEL = Scenario(DOOR_KEY)


def one_line(*arguments):
    done = subprocess.run(
        [sys.executable, "-m", "fogplan_cli", *arguments], capture_output=True, text=True, timeout=120
    )
    assert done.returncode > 0 and done.stderr.count("\n") == 1, done.stderr
    return done.stderr


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except (FileNotFoundError, ProcessLookupError):
        return False


@pytest.mark.parametrize(
    "flags", [("--listen",), ("ranker", "--listen"), ("monitor", "--listen", "0", "--metrics")]
)
def test_a_port_in_use_is_one_line(services, flags):
    assert f"{services.address}: address already in use" in one_line("serve", *flags, services.address)


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (("--listen", "0.0.0.0:0"), "--allow-plaintext"),
        (("ranker", "--listen", "0", "--metrics", "[::]:0"), "--allow-plaintext"),
        (("--listen", "nonsense"), "HOST:PORT"),
        (("--listen", "0", "--model", "nonsense"), "'nonsense'"),
        (("--ranker", "frontier"), "--model"),
        (("ranker", "--max-batch", "0"), "--max-batch: "),
        (("--max-bach", "1"), "--max-bach"),
        (("--tls-cert", "absent.pem", "--tls-key", "absent.key"), "absent.pem"),
    ],
)
def test_a_bad_setting_is_one_line(flags, cause):
    assert cause in one_line("serve", *flags)


def test_an_unreachable_server_is_one_line():
    address = free_address()
    assert f"the planner at {address} is unavailable" in one_line("run", DOOR_KEY, "--connect", address)


def test_a_flag_overrides_its_variable_and_a_service_reads_only_its_own():
    variables = {"FOGPLAN_LISTEN": "nonsense", "FOGPLAN_LOG_LEVEL": "INFO", "FOGPLAN_MAX_BATCH": "nonsense"}
    with Server([*SERVE, "--listen", "0", "Monitor"], variables) as server:
        server.wait()


@pytest.mark.parametrize(("cores", "quota", "workers"), [(64, 64, 8), (6, 64, 3), (64, 4, 2), (1, 64, 1)])
def test_the_default_workers_count_only_usable_cores(monkeypatch, cores, quota, workers):
    limit, exists, open_file = "/sys/fs/cgroup/cpu.max", os.path.exists, open
    monkeypatch.setattr(os, "cpu_count", lambda: 64)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: set(range(cores)))
    monkeypatch.setattr(os.path, "exists", lambda path: path == limit or exists(path))
    monkeypatch.setattr(
        "builtins.open",
        lambda path, *a, **k: (
            io.StringIO(f"{quota}00000 100000") if path == limit else open_file(path, *a, **k)
        ),
    )
    assert default_workers() == workers


def test_all_three_serve_on_a_system_that_cannot_share_a_port(tmp_path):
    (tmp_path / "sitecustomize.py").write_text(
        "import socket, fogplan_serving.reservation as r; r.CAN_SHARE_PORTS = False; del socket.SO_REUSEPORT"
    )
    traffic()
    variables = {"PYTHONPATH": str(tmp_path), "FOGPLAN_MODEL": "frontier"}
    with (
        Server([*SERVE, "--listen", "0"], variables) as server,
        Agent.connect(server.wait().address) as agent,
    ):
        assert decisions(agent, LEVEL, (0,)) == expected(LEVEL, (0,))
    with Server([*SERVE, "--listen", "0", "--workers", "2"], variables) as server:
        assert server.process.wait(60) and "only Linux" in server.output


def test_addresses_as_people_write_them():
    found = parse_addresses("x", " Host:1 ,[::1]:2;:3, 4,")
    assert list(map(str, found)) == ["Host:1", "[::1]:2", "127.0.0.1:3", "127.0.0.1:4"]
    for text in ("", "host", "::1", "host:65536", "http://host:1", "a..b:1"):
        with pytest.raises(InvalidInput):
            parse_addresses("x", text)


def test_workers_share_the_port_and_the_metrics_and_are_restarted_and_never_orphaned(tmp_path):
    traffic()
    probe = free_address()
    variables = {
        "FOGPLAN_WORKERS": "2",
        "FOGPLAN_PROBE": probe,
        "FOGPLAN_MODEL": "frontier",
        "TMPDIR": str(tmp_path),
    }
    with (
        Server([*SERVE, "--listen", "0", "--metrics", "0"], variables) as server,
        channel_to(probe) as channel,
    ):
        server.wait()
        wait_until(lambda: is_healthy(channel))
        steps = 0
        for _ in range(16):
            with Agent.connect(server.address) as agent:
                steps += len(decisions(agent, LEVEL, [0]))
        assert metric(server, "fogplan_steps_total") == steps
        assert metric(server, "fogplan_workers") == 5

        first = {event["service"]: event["pid"] for event in server.events("serving")}
        with Agent.connect(server.address) as agent:
            decisions(agent, LEVEL, [0])
            for name in ("planner", "monitor"):
                os.kill(first[name], signal.SIGKILL)
            assert decisions(agent, LEVEL, range(3)) == expected(LEVEL, range(3))
        wait_until(lambda: len(server.events("serving")) == 7)
        assert metric(server, "fogplan_workers") == 5
        assert metric(server, "fogplan_steps_total") >= steps + len(expected(LEVEL, range(3)))

        server.stop(signal.SIGKILL)
        wait_until(lambda: not any(is_running(event["pid"]) for event in server.events("serving")))
        assert not list(tmp_path.iterdir())
