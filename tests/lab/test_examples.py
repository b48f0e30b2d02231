import re
import subprocess
import sys

import pytest

from manual import ROOT, as_released

pytestmark = pytest.mark.slow


def run_example(name, *arguments):
    """Its output today, and that of the first release's version if it has changed since."""
    path = f"examples/{name}"
    for code in {(ROOT / path).read_text(), as_released(path)}:
        yield subprocess.check_output([sys.executable, "-c", code, *arguments], text=True)


def success_rates(output):
    return [float(rate) for rate in re.findall(r": ([\d.]+)$", output, re.MULTILINE)]


def test_behaviour_cloning_learns(fogplan, datasets):
    fogplan("collect", "BabyAI-GoToObj-v0", "--episodes", 400, "--dataset", "demos/obj-v0", "--workers", 1)
    for before, after in map(success_rates, run_example("behaviour_cloning.py", "demos/obj-v0")):
        assert after > before + 0.4


def test_dagger_learns():
    assert min(success_rates(output)[-1] for output in run_example("dagger.py")) > 0.7


def test_a_custom_environment_is_solved():
    assert all("reward: 1.0" in output for output in run_example("custom_environment.py"))


def test_rules_are_read_from_each_mission():
    output = subprocess.check_output([sys.executable, ROOT / "examples/rules_from_text.py"], text=True)
    assert "won 20 of 20" in output
