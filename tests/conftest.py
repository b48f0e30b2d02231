import sys

import pytest

from fogplan_cli.main import main
from fogplan_lab.load import channel_to
from fogplan_lab.servers import cluster
from fogplan_proto.v1.planner_pb2_grpc import PlannerServiceStub


@pytest.fixture
def fogplan(capsys, monkeypatch):
    """Run the command in this process. Gives its output, or with `fails` its one line of error."""

    def run(*arguments, fails=False):
        monkeypatch.setattr(sys, "argv", ["fogplan", *map(str, arguments)])
        with pytest.raises(SystemExit) as stop:
            main()
        out, error = capsys.readouterr()
        assert bool(stop.value.code) == fails, error
        assert not fails or error.count("\n") == 1
        return error if fails else out

    return run


@pytest.fixture
def datasets(tmp_path, monkeypatch):
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path / "datasets"))
    return tmp_path / "datasets"


@pytest.fixture
def collect(fogplan, datasets):
    """Run `fogplan collect`, and open the dataset that it wrote."""
    import minari

    def run(level, episodes, *arguments, name="demos/set-v0", workers=1, fails=False):
        settings = "--episodes", episodes, "--dataset", name, "--workers", workers
        said = fogplan("collect", level, *settings, *arguments, fails=fails)
        return said if fails or "--shard" in arguments else minari.load_dataset(name)

    return run


@pytest.fixture(scope="session")
def services():
    """A planner, a ranker and a monitor, each in a process of its own."""
    from serving.support import traffic

    traffic()  # compiles the kernels once, for every process
    with cluster(flags=("--model", "frontier", "--log-level", "debug")) as servers:
        yield servers


@pytest.fixture
def planner(services):
    with channel_to(services.address) as channel:
        yield PlannerServiceStub(channel)
