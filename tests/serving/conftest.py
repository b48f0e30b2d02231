import pytest

from fogplan_lab.servers import cluster
from fogplan_proto.v1.planner_pb2_grpc import PlannerServiceStub
from serving.support import channel_to, traffic


@pytest.fixture(scope="session")
def services():
    traffic()  # compiles the kernels once, for every process
    with cluster(flags=("--model", "frontier", "--log-level", "debug")) as servers:
        yield servers


@pytest.fixture
def planner(services):
    with channel_to(services.address) as channel:
        yield PlannerServiceStub(channel)
