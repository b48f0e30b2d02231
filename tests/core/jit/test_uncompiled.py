"""With NUMBA_DISABLE_JIT=1, the whole step is plain Python."""

import os
import subprocess
import sys

EPISODES = """
from itertools import islice

from fogplan import Agent
from fogplan_lab.episode import play
from fogplan_lab.mechanics import course
from fogplan_lab.scenario import Scenario
from fogplan_planner.step import run

lever, ice = course("lever"), course("ice")
for env, agent in (
    (Scenario("MiniGrid-DoorKey-8x8-v0").make(), Agent()),
    (Scenario("BabyAI-BossLevel-v0").make(), Agent("frontier")),
    (Scenario("MiniGrid-BlockedUnlockPickup-v0").make(), Agent("frontier", costs=True)),
    (Scenario("MiniGrid-DoorKey-8x8-v0", (), ("long-stride",)).make(), Agent("frontier")),
    (lever, Agent("frontier", world=lever.truth)),
    (ice, Agent("frontier", experiment=True)),
):
    steps = list(islice(play(env, agent, 1), 300))
    print(steps[-1].reward > 0, [(step.action, step.decision.nodes, step.decision.costs) for step in steps])
print(type(run.call).__name__)
"""


def played(disable_jit):
    variables = os.environ | {"NUMBA_DISABLE_JIT": disable_jit}
    done = subprocess.run([sys.executable, "-c", EPISODES], env=variables, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.splitlines()


def test_episodes_take_the_same_actions_and_expand_the_same_nodes_uncompiled():
    (*compiled, compiled_step), (*plain, plain_step) = played("0"), played("1")
    assert (compiled_step, plain_step) == ("builtin_function_or_method", "function")
    assert plain == compiled
    assert [line.split()[0] for line in plain] == ["True"] * 6
