"""The guard by itself: which actions it refuses on a given belief."""

import numpy as np
import pytest

from fogplan import Agent, World
from fogplan_core.options import Options
from fogplan_core.world.transition import Transition
from fogplan_lab.worlds import from_picture
from fogplan_planner.policy.guard import ALLOWED, refusal
from fogplan_planner.slot import PlannerBatch
from playing import DONE, FORWARD, PICKUP, TOGGLE


def refused(row, **options):
    """The actions that are refused at the start of a corridor."""
    env = from_picture(f"{'#' * (len(row) + 2)} #{row}# {'#' * (len(row) + 2)}", legend={"f": "red floor"})
    agent, batch = Agent(**options), PlannerBatch(1)
    agent.act(env.reset(seed=0)[0])
    batch.put(0, agent.belief, Options(world=agent.belief.world))
    transition = Transition.from_buffer(np.zeros(Transition.size(), np.uint8))
    return [action for action in range(7) if refusal(batch.slots[0], transition, action) != ALLOWED]


@pytest.mark.parametrize(
    ("row", "options", "actions"),
    [
        (">.G", {}, []),
        ("G>", {}, [FORWARD]),
        (">~G", {}, [FORWARD]),
        (">fG", {}, []),
        (">fG", {"mission": "get to the goal without stepping on the red floor"}, [FORWARD]),
        (">f~G", {"world": World(rules=[{"on": "enter", "tile": "floor", "slides": True}])}, [FORWARD]),
        (">kG", {"mission": "get to the goal and never pick up the key"}, [FORWARD, PICKUP]),
        (">kG", {"world": World(rules=[{"on": "toggle", "tile": "key", "ends": "lost"}])}, [FORWARD, TOGGLE]),
        (">.G", {"world": World(actions=["left", "right", "forward", "pickup", "drop"])}, [TOGGLE, DONE]),
    ],
)
def test_it_refuses_what_is_blocked_fatal_forbidden_or_not_an_action(row, options, actions):
    assert refused(row, **options) == actions
