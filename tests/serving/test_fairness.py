"""Heavy callers beside light ones. `fogplan bench fairness` measures the times; these hold the order."""

import time
from concurrent.futures import ThreadPoolExecutor

import grpc
import pytest

from fogplan import Agent
from fogplan_core.deadline import Deadline
from fogplan_core.limits import MAX_BATCH
from fogplan_lab.load import EASY, HARD, batch_of, channel_to, crowd, first_step, method, timed
from fogplan_lab.scenario import Scenario
from fogplan_serving.scheduler import BatchScheduler, current_peer
from fogplan_serving.status import Overloaded
from serving.support import DOOR_KEY, decisions, expected, metric, wait_until

pytestmark = pytest.mark.slow

Code = grpc.StatusCode


def test_steps_and_light_batches_pass_heavy_batches_and_the_excess_is_refused(services):
    level, light = Scenario(DOOR_KEY), batch_of(first_step(EASY), 16)
    (server,) = services.planners
    with (
        crowd(server.address, "PlanBatch", batch_of(first_step(HARD), MAX_BATCH), 12) as outcomes,
        Agent.connect(server.address, retry_for=0) as agent,
        channel_to(server.address) as channel,
    ):
        wait_until(lambda: len(outcomes) > 12)
        assert decisions(agent, level, (0,)) == expected(level, (0,))
        assert timed(method(channel, "PlanBatch"), light).code == Code.OK
        assert {code for code, _ in outcomes} == {Code.RESOURCE_EXHAUSTED}, "they waited for a heavy batch"
        abandoned = metric(server, "fogplan_rpc_total", code="DEADLINE_EXCEEDED")
    wait_until(lambda: metric(server, "fogplan_rpc_total", code="DEADLINE_EXCEEDED") > abandoned)


def test_large_batches_leave_room_for_smaller_ones():
    scheduler = BatchScheduler(capacity=12)
    with scheduler.admitted(Deadline(), 4), scheduler.admitted(Deadline(), 4):
        with pytest.raises(Overloaded, match="no room"), scheduler.admitted(Deadline(), 4):
            pass
        with scheduler.admitted(Deadline(), 2):
            pass
    with scheduler.admitted(Deadline(), 6):
        pass


def test_the_older_of_two_heavy_batches_goes_on_and_the_younger_is_refused_and_remembered():
    scheduler, oldest, begun = BatchScheduler(), Deadline(60), []

    def work(name, deadline):
        current_peer.set(name)
        with scheduler.admitted(deadline, 1) as batch:
            begun.append((name, batch.is_heavy))
            while name != "light":
                batch.check()

    with ThreadPoolExecutor(1) as pool:
        older = pool.submit(work, "older", oldest)
        try:
            wait_until(lambda: begun)
            time.sleep(0.1)
            with pytest.raises(Overloaded, match="heavy"):
                work("younger", Deadline(30))
            work("light", Deadline(30))
            assert not older.done()
        finally:
            oldest.cancel()
    current_peer.set("younger")
    with scheduler.admitted(Deadline(), 1) as batch:
        assert batch.is_heavy and begun == [("older", False), ("younger", False), ("light", False)]
