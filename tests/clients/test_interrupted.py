"""A call that Ctrl-C interrupts changes nothing, wherever in the call it lands."""

import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.slow

# Each runs in its own process, which a half-changed slot can crash. Python delivers a signal on entering
# a function and after a call into C, so a profile hook sends one at each of those points in turn.
PRELUDE = """
import itertools, signal, sys
import gymnasium
from fogplan import Agent, VectorAgent, action_array
from playing import make

signal.signal(signal.SIGINT, signal.default_int_handler)

def interrupted_everywhere(call, stride=1):
    '''Interrupts the call at ever later points, and returns its result once it runs to the end.'''
    for point in itertools.count(1, stride):
        events = itertools.count(1)

        def hook(frame, event, argument):
            ours = frame.f_globals.get("__name__", "").startswith("fogplan")
            if ours and event in ("call", "c_return") and next(events) == point:
                signal.raise_signal(signal.SIGINT)

        sys.setprofile(hook)
        try:
            return call()
        except KeyboardInterrupt:
            interrupted_everywhere.count += 1
        finally:
            sys.setprofile(None)

interrupted_everywhere.count = 0

def plainly(call, stride=1):
    return call()
"""
CHECK = """
assert play(plainly) == play(interrupted_everywhere)
assert interrupted_everywhere.count > 100
"""
GROWING_MAP = """
def play(attempt):
    env, agent, actions = make("MiniGrid-Empty-16x16-v0", size=60), Agent(temperature=0.3), []
    observation, _ = env.reset(seed=0)
    for _ in range(90):
        actions.append(attempt(lambda: agent.act(observation, reward=-1)).action)
        observation = env.step(actions[-1])[0]
    return actions, str(agent.belief), agent.reward_history.steps
"""
LEARNING = """
def play(attempt):
    env, agent, actions = make("MiniGrid-DoorKey-5x5-v0", "exchanged-turns"), Agent(), []
    for seed in range(2):
        (observation, _), ended = env.reset(seed=seed), False
        attempt(lambda: agent.reset(keep_rules=True))
        while not ended:
            actions.append(attempt(lambda: agent.act(observation), 7).action)
            belief = agent.belief
            attempt(lambda: setattr(agent, "belief", belief), 23)
            observation, reward, ended, _, _ = env.step(actions[-1])
        actions.append(attempt(lambda: agent.end_episode(observation, reward, True), 7))
    return actions, str(agent.belief)
"""
VECTOR = """
def play(attempt):
    envs = gymnasium.make_vec("BabyAI-GoToLocal-v0", SIZE, "sync")
    agents, actions = VectorAgent(SIZE, **OPTIONS), []
    (observation, _), reward = envs.reset(seed=0), None
    for _ in range(STEPS):
        decisions = attempt(lambda: agents.act(observation, reward=reward), STRIDE)
        actions.append(action_array(decisions).tolist())
        observation, reward, terminated, truncated, _ = envs.step(actions[-1])
        agents.finish(terminated | truncated, "next step")
    return actions, list(map(str, agents.beliefs))
"""
SCRIPTS = {
    "growing map": GROWING_MAP,
    "learning": LEARNING,
    "vector": "SIZE, STEPS, STRIDE, OPTIONS = 3, 20, 1, {'temperature': 0.5}" + VECTOR,
    "threads": "SIZE, STEPS, STRIDE, OPTIONS = 128, 8, 97, {'threads': 2}" + VECTOR,
}


@pytest.mark.parametrize("name", SCRIPTS)
def test_the_call_can_be_made_again(name):
    command = sys.executable, "-c", PRELUDE + SCRIPTS[name] + CHECK
    done = subprocess.run(command, cwd=Path(__file__).parents[1], capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stderr
