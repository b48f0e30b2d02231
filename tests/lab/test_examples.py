import re
import subprocess
import sys
from pathlib import Path

EXAMPLES = Path(__file__).parents[2] / "examples"


def run_example(name, *arguments):
    return subprocess.run(
        [sys.executable, EXAMPLES / name, *arguments], capture_output=True, text=True, check=True
    ).stdout


def success_rates(output):
    return [float(rate) for rate in re.findall(r": ([\d.]+)$", output, re.MULTILINE)]


def test_behaviour_cloning_learns(fogplan, datasets):
    fogplan("collect", "BabyAI-GoToObj-v0", "--episodes", 400, "--dataset", "demos/obj-v0", "--workers", 1)
    before, after = success_rates(run_example("behaviour_cloning.py", "demos/obj-v0"))
    assert after > before + 0.4


def test_dagger_learns():
    assert success_rates(run_example("dagger.py"))[-1] > 0.7


def test_a_custom_environment_is_solved():
    assert "reward: 1.0" in run_example("custom_environment.py")
