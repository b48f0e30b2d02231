"""A search never follows what an earlier one has left in the workspace."""

import numpy as np
import pytest

from fogplan import Agent, World
from fogplan_planner.workspace import WORKSPACES
from learned_worlds import ShuffledWorld
from random_worlds import MISSIONS, random_scenario

COMPASS_MOVES_AND_PUSHES = 26300


def fill_paths(predecessors):
    """Overwrite the paths of both distance fields, in the workspace that the next step takes."""
    workspace = WORKSPACES.take()
    for field in (workspace.relaxation.field, workspace.search.field):
        np.asarray(field.predecessor)[: len(predecessors)] = predecessors
    WORKSPACES.give_back(workspace)


def actions(scenario, predecessors):
    keys = {key: value for key, value in scenario.keys.items() if value}
    env = ShuffledWorld(keys, scenario.start, scenario.mission, MISSIONS[scenario.mission])
    agent, taken = Agent(world=World(**keys)), []
    for seed in range(40):
        (seen, _), is_over = env.reset(seed), False
        agent.reset()
        while not is_over:
            fill_paths(predecessors)
            taken.append(action := agent.act(seen).action)
            if action is None:
                break
            seen, _, terminated, truncated, _ = env.step(action)
            is_over = terminated or truncated
    return taken


@pytest.mark.parametrize("seed", [COMPASS_MOVES_AND_PUSHES, 0, 1, 2])
def test_old_paths_change_no_action(seed):
    poses = np.arange(4096)
    assert actions(random_scenario(seed), poses ^ 1) == actions(random_scenario(seed), poses)
