"""pip resolves fogplan beside the latest of other libraries, and the examples learn with them."""

import re
import sysconfig

import pytest

from install.place import ROOT, Place

pytestmark = pytest.mark.slow


def beside(folder, *libraries):
    """Laid over the tests' own environment, which lends torch and the compiled kernels."""
    place = Place(folder, MINARI_DATASETS_PATH=str(folder / "datasets"), OMP_NUM_THREADS="1")
    (site,) = folder.glob("lib/*/site-packages")
    (site / "lent.pth").write_text(f"import site; site.addsitedir({sysconfig.get_path('purelib')!r})")
    place.install(*libraries)
    return place


def returns(place, example, *arguments):
    path = ROOT / "examples" / example
    assert len(path.read_text().splitlines()) < 30
    return map(float, re.findall(r"return \w+: ([\d.]+)", place.run(place.python, path, *arguments)))


def test_imitations_dagger_teaches_a_learner_that_sees_pixels(tmp_path):
    before, after = returns(beside(tmp_path, "fogplan[sb3]", "imitation>=1.0.1"), "imitation_dagger.py")
    assert after > before + 0.4


def test_d3rlpy_clones_from_a_collected_dataset(tmp_path):
    place = beside(tmp_path, "fogplan[datasets]", "d3rlpy>=2.8.1", "stable-baselines3>=2.9")
    (command,) = re.findall("^fogplan (.*)", (ROOT / "examples/d3rlpy_cloning.py").read_text(), re.MULTILINE)
    place.run(place.python, "-m", "fogplan_cli", *command.split(), "--workers", "1")
    before, after = returns(place, "d3rlpy_cloning.py", command.split()[-1])
    assert after > before + 0.6
