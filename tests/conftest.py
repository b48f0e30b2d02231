import sys

import gymnasium
import pytest
from minigrid.core.constants import OBJECT_TO_IDX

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
def page_folder(datasets, tmp_path, monkeypatch):
    """An empty working folder, on the path, for a page of the manual. Undoes what the page registers."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setenv("FOGPLAN_WORKERS", "1")
    usual = set(OBJECT_TO_IDX)
    yield
    for name in OBJECT_TO_IDX.keys() - usual:
        del OBJECT_TO_IDX[name]
    sys.modules.pop("forest", None)
    sys.modules.pop("criteria", None)
    gymnasium.registry.pop("Forest-v0", None)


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
