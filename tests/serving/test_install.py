"""Installs of the project itself. Its dependencies are those of the environment that runs the tests."""

import os
import shutil
import subprocess
import sys

import pytest

from serving.support import DOOR_KEY, ROOT


@pytest.fixture(scope="module")
def place(tmp_path_factory):
    """Both installs go to one path, so that the kernels are compiled once."""
    return tmp_path_factory.mktemp("install")


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_install_runs_from_another_directory(source, place, tmp_path):
    def run(*command):
        variables = {"PYTHONPATH": str(place / "site"), "NUMBA_CACHE_DIR": str(place / "kernels")}
        return subprocess.check_output(command, cwd=tmp_path, env=os.environ | variables, text=True)

    shutil.rmtree(place / "site", ignore_errors=True)
    if source == "wheel":
        run(sys.executable, "-m", "build", "--wheel", "--no-isolation", "--outdir", tmp_path, ROOT)
        (package,) = tmp_path.glob("*.whl")
    else:
        if not (ROOT / ".git").exists():
            pytest.skip("this is not a git checkout")
        package = f"git+{ROOT.as_uri()}"
    options = "--quiet", "--no-deps", "--no-build-isolation", "--target", place / "site"
    run(sys.executable, "-m", "pip", "install", *options, package)

    packages = [
        path.parent.name for pattern in ("*", "*/*") for path in ROOT.glob(f"{pattern}/fogplan*/__init__.py")
    ]
    assert len(packages) == 9 and all((place / "site" / name / "py.typed").exists() for name in packages)
    assert (place / "site/fogplan_proto/v1/planner.proto").exists()
    assert "1 of 1 solved" in run(place / "site/bin/fogplan", "run", DOOR_KEY)
    assert list((place / "kernels").rglob("*.nbi"))
    assert run(sys.executable, "-c", "import fogplan; print(fogplan.__file__)").startswith(str(place))
