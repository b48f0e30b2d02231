"""The base package, installed into an old stack and run outside the checkout."""

import json
import re
import subprocess
import sys
import tomllib
from email import message_from_bytes
from zipfile import ZipFile

import pytest
from packaging.requirements import Requirement

from fogplan_lab.servers import Server
from install.place import ROOT, Place

pytestmark = pytest.mark.slow

STACK = "minigrid==2.3.1", "gymnasium==0.29.1", "numpy==1.26.*", "protobuf==5.*"
REQUIRED = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
FLOORS = [each.partition(",")[0].replace(">=", "==") for each in REQUIRED]
DOOR_KEY = "MiniGrid-DoorKey-5x5-v0"


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dist")
    subprocess.run([sys.executable, "-m", "build", "-wn", "--outdir", folder, ROOT], check=True)
    return next(folder.glob("*.whl"))


@pytest.fixture(scope="module")
def stack(tmp_path_factory, wheel):
    """The old stack, and what a plain `pip install` of the wheel would bring to it."""
    folder = tmp_path_factory.mktemp("old")
    # The wheel and the git install share it, so that the kernels are compiled once.
    place = Place(folder, NUMBA_CACHE_DIR=str(folder / "kernels"))
    place.install(*STACK)
    report = json.loads(place.install("--dry-run", "--report", "-", wheel))
    return place, {each["metadata"]["name"].lower() for each in report["install"]}


@pytest.fixture(scope="module")
def oldest(stack, wheel):
    place, _ = stack
    place.install(wheel, *FLOORS)
    return place


def test_the_wheel_changes_nothing_of_an_old_stack_and_brings_no_extra(stack):
    _, brought = stack
    assert {"fogplan", "numba", "grpcio-reflection"} < brought
    assert not brought & {"minigrid", "gymnasium", "numpy", "protobuf", "torch", "minari", "matplotlib"}
    assert "grpcio-status" not in brought


def test_the_floors_play_evaluate_and_serve(oldest):
    def play(*options):
        report = json.loads(oldest.run(oldest.command, "run", "BabyAI-BossLevel-v0", "--json", *options))
        return [(each["success"], each["actions"]) for each in report["episodes"]]

    ((won, actions),) = play()
    assert won and list((oldest.folder / "kernels").rglob("*.nbi"))
    # This minigrid prints the layouts that it rejects.
    table = oldest.run(oldest.command, "eval", "BabyAI-GoToLocal-v0", "--workers", "1", "--json")
    assert json.loads(table)["total"]["successes"] == 100
    with Server([oldest.command, "serve", "--listen", "0", "--workers", "1"], oldest.variables) as server:
        assert play("--connect", server.wait().address) == [(won, actions)]


@pytest.mark.parametrize(
    ("command", "line"),
    [
        (f"collect {DOOR_KEY} --episodes 1 --dataset a-v0", "fogplan[datasets]"),
        ("label a-v0 --dataset b-v0", "fogplan[datasets]"),
        (f"run {DOOR_KEY} --gif run.gif", "fogplan[plots]"),
        ("train", "fogplan[torch]"),
        ("reproduce", "fogplan[torch]"),
        ("eval BabyAI-GoToLocal-v0 --episodes 1 --bot", "minigrid>=2.5"),
    ],
)
def test_a_command_names_the_line_that_it_lacks(oldest, command, line):
    said = oldest.run(oldest.command, *command.split(), fails=True)
    assert re.fullmatch(f'fogplan: .*: pip install "{re.escape(line)}".*\n', said)


def test_the_floors_record_a_trace_and_write_its_page(oldest, tmp_path):
    command, trace = (oldest.python, "-m", "fogplan_cli"), tmp_path / "run.jsonl"
    oldest.run(*command, "run", "MiniGrid-DoorKey-5x5-v0", "--trace", trace)
    oldest.run(*command, "replay", trace)
    assert "class Player" in trace.with_suffix(".html").read_text()


def test_the_wheel_holds_every_package_with_its_types(oldest):
    (site,) = oldest.folder.glob("lib/*/site-packages")
    packages = [path.parent.name for at in ("*", "*/*") for path in ROOT.glob(f"{at}/fogplan*/__init__.py")]
    assert len(packages) == 9 and all((site / name / "py.typed").exists() for name in packages)
    assert (site / "fogplan_proto/v1/planner.proto").exists()
    assert oldest.run(oldest.python, "-c", "import fogplan; print(fogplan.__file__)").startswith(str(site))


@pytest.mark.skipif(not (ROOT / ".git").exists(), reason="this is not a git checkout")
def test_a_git_install_plays(oldest):
    oldest.install("--force-reinstall", "--no-deps", f"git+{ROOT.as_uri()}")
    assert "1 of 1 solved" in oldest.run(oldest.command, "run", DOOR_KEY)


@pytest.mark.parametrize(
    ("platform", "machine", "python", "wanted"),
    [
        ("linux", "x86_64", "3.11", True),
        ("linux", "aarch64", "3.14", True),
        ("darwin", "arm64", "3.12", True),
        ("win32", "AMD64", "3.13", True),
        ("darwin", "x86_64", "3.12", False),
        ("win32", "ARM64", "3.12", False),
        ("linux", "ppc64le", "3.12", False),
        ("linux", "x86_64", "3.15", False),
    ],
)
def test_all_asks_for_envpool_only_where_it_has_a_wheel(wheel, platform, machine, python, wanted):
    with ZipFile(wheel) as archive:
        (name,) = (each for each in archive.namelist() if each.endswith("/METADATA"))
        required = map(Requirement, message_from_bytes(archive.read(name)).get_all("Requires-Dist"))
    where = {"sys_platform": platform, "platform_machine": machine, "python_version": python, "extra": "all"}
    assert any(each.name == "envpool" and each.marker.evaluate(where) for each in required) == wanted


def test_the_bounds_admit_what_colab_has():
    installed = {"numba": "0.61.2", "typer": "0.27.1", "grpcio-status": "1.71.2"}
    required = [each for each in map(Requirement, REQUIRED) if each.name in installed]
    assert required and all(installed[each.name] in each.specifier for each in required)


def test_the_floors_name_a_mistake_in_a_command(oldest):
    said = oldest.run(oldest.command, "run", DOOR_KEY, "--sed", "1", fails=True)
    assert re.fullmatch("fogplan: No such option.*--sed.*\n", said)
