"""Two replicas of each service, which die, freeze and come back while episodes run."""

import signal
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import grpc
import pytest

from fogplan import Agent, Tls, Unavailable
from fogplan_lab.scenario import Scenario
from fogplan_lab.servers import SERVE, Server, cluster, free_address
from fogplan_planner.service.remote_ranker import RemoteRanker
from fogplan_proto.v1.planner_pb2_grpc import PlannerServiceStub
from fogplan_serving import channels, replicas
from serving.support import (
    BOSS,
    DOOR_KEY,
    answered,
    channel_to,
    decisions,
    expected,
    metric,
    plan_request,
    rank_with,
    sized,
    traffic,
    wait_until,
)

pytestmark = pytest.mark.slow

LEVEL = Scenario(BOSS)


@pytest.fixture(scope="module")
def pairs():
    traffic()
    with cluster(2, ("--model", "frontier")) as servers:
        yield servers


def restart(server, how):
    status = server.stop(how)
    assert status == (0 if how == signal.SIGTERM else -how)
    server.start()
    server.wait()


def play_during(trouble, address, episodes=1, **options):
    """Plays by Plan and by PlanStream for as long as `trouble` runs, and at least `episodes` each."""
    over = threading.Event()

    def keep_playing(stream):
        played = []
        with Agent.connect(address, stream=stream, **options) as agent:
            while len(played) < episodes or not over.is_set():
                played.append(decisions(agent, LEVEL, [len(played)]))
        return played

    with ThreadPoolExecutor(2) as pool:
        players = [pool.submit(keep_playing, stream) for stream in (False, True)]
        try:
            time.sleep(0.3)
            trouble()
        finally:
            over.set()
    episodes = [(seed, episode) for player in players for seed, episode in enumerate(player.result())]
    print(f"{len(episodes)} episodes, {sum(len(episode) for _, episode in episodes)} steps")
    for seed, episode in episodes:
        assert episode == expected(LEVEL, (seed,))


def test_consecutive_steps_go_to_different_planners_and_calls_are_shared_evenly(pairs):
    seeds = range(sized(60, 400))
    with Agent.connect(pairs.address) as agent:
        assert decisions(agent, LEVEL, seeds) == expected(LEVEL, seeds)
    for first, second in pairs:
        share = answered(first) / (answered(first) + answered(second))
        print(f"share {share:.3f}")
        assert abs(share - 0.5) < (0.05 if first in pairs.planners else 0.1)


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGTERM])
def test_restarts_change_no_trajectory_and_need_only_grpcs_own_retries(pairs, how):
    victims = pairs.servers if how == signal.SIGTERM else pairs.planners + pairs.monitors

    def trouble():
        for server in sized(victims[::2], victims * 3):
            restart(server, how)
            time.sleep(0.8)

    play_during(trouble, pairs.address, sized(1, 200), retry_for=0)


def test_a_frozen_replica_fails_no_episode(pairs):
    def trouble():
        victims = pairs.servers[::2]
        for frozen in sized([victims], [[server] for server in pairs.servers] + [victims]):
            for server in frozen:
                server.process.send_signal(signal.SIGSTOP)
            time.sleep(sized(3, 6))
            for server in frozen:
                server.process.send_signal(signal.SIGCONT)
            time.sleep(1)

    play_during(trouble, pairs.address)


def test_the_search_for_frozen_replicas_does_not_wait_for_dead_ones(monkeypatch):
    monkeypatch.setattr(channels, "_LONGEST_FIRST_ANSWER", 60)
    factory = channels.ChannelFactory("ranker", f"{free_address()},{free_address()}", Tls())
    with ThreadPoolExecutor(1) as pool:
        assert pool.submit(factory.unresponsive, factory.resolve(), 1).result(30) is None


def test_a_restarted_replica_gets_traffic_within_a_second(pairs):
    def trouble():
        for server in sized(pairs.planners[:1], pairs.servers):
            server.stop(signal.SIGKILL)
            time.sleep(sized(1, 6))
            server.start()
            server.wait()
            seconds = wait_until(lambda s=server: answered(s))
            print(f"first call after {seconds:.2f} s")
            assert seconds < sized(3, 1)

    play_during(trouble, pairs.address)


def test_without_a_monitor_no_step_goes_unchecked_and_the_client_waits_for_one(pairs):
    for monitor in pairs.monitors:
        monitor.stop(signal.SIGKILL)
    with channel_to(pairs.planners[0].address) as channel, pytest.raises(grpc.RpcError) as failure:
        PlannerServiceStub(channel).Plan(plan_request(traffic().requests[1]))
    assert failure.value.code() == grpc.StatusCode.UNAVAILABLE
    assert "127.0.0.1" not in failure.value.details()
    with Agent.connect(pairs.address, retry_for=0) as agent, pytest.raises(Unavailable, match="monitor"):
        decisions(agent, LEVEL, [0])

    def recover():
        for monitor in pairs.monitors:
            monitor.start()
        for monitor in pairs.monitors:
            monitor.wait()

    play_during(recover, pairs.address)


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGSTOP])
def test_rankers_may_all_go_and_come_back(pairs, how):
    planner, level, seeds = pairs.planners[0], Scenario(DOOR_KEY), range(10)
    agent = Agent.connect(planner.address)

    def fallbacks():
        played = decisions(agent, level, seeds)
        assert [d.action for d in played] == [d.action for d in expected(level, seeds)]
        return [d.ranker_fallback for d in played if d.ranker]

    def slow_calls():
        return metric(planner, "fogplan_rpc_seconds_count") - metric(
            planner, "fogplan_rpc_seconds_bucket", le="0.1"
        )

    wait_until(lambda: not any(fallbacks()))
    try:
        pairs.rankers[0].process.send_signal(how)
        assert not any(fallbacks())
        pairs.rankers[1].process.send_signal(how)
        counted, slow = metric(planner, "fogplan_ranker_fallbacks_total"), slow_calls()
        flags = fallbacks()
        assert len(flags) > 10 and all(flags)
        assert metric(planner, "fogplan_ranker_fallbacks_total") - counted == len(flags)
        assert slow_calls() - slow <= 3
    finally:
        for ranker in pairs.rankers:
            if how == signal.SIGKILL:
                restart(ranker, how)
            ranker.process.send_signal(signal.SIGCONT)
            wait_until(lambda: not any(fallbacks()))
        agent.close()


def test_a_replica_added_behind_a_name_gets_traffic(monkeypatch):
    port, hosts, resolve = free_address().rpartition(":")[2], ["127.0.0.1"], socket.getaddrinfo

    def with_our_name(name, *args, **kwargs):
        names = hosts if name == "rankers.test" else [name]
        return [entry for host in names for entry in resolve(host, *args, **kwargs)]

    monkeypatch.setattr(socket, "getaddrinfo", with_our_name)
    monkeypatch.setattr(replicas, "RESOLVE_EVERY", sized(0.3, replicas.RESOLVE_EVERY))
    old, new = (
        Server([*SERVE, "ranker", "--listen", f"127.0.0.{n}:{port}", "--metrics", "0"]) for n in (1, 2)
    )
    with old, new, closing(RemoteRanker(f"rankers.test:{port}", Tls())) as ranker:
        old.wait(), new.wait()
        rank_with(ranker, traffic().ranks[:1])
        assert (answered(old), answered(new)) == (1, 0)
        hosts.append("127.0.0.2")
        ranks = traffic().ranks[:1]
        print(f"found after {wait_until(lambda: rank_with(ranker, ranks) and answered(new)):.1f} s")
