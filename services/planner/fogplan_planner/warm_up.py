"""A few steps in a made-up room, which between them call every kernel of the planner."""

import numpy as np

from fogplan_core.actions import FORWARD, PICKUP
from fogplan_core.belief import Plan
from fogplan_core.errors import InvalidInput
from fogplan_core.observation import Observation
from fogplan_core.planning import Planning, Request
from fogplan_core.tiles import BALL, EMPTY, GOAL
from fogplan_planner.candidates import gain_left
from fogplan_planner.chokepoint import is_chokepoint


def exercise(planner: Planning) -> None:
    image = np.zeros((5, 5, 3), np.uint8)
    image[..., 0] = EMPTY
    image[2, 1, 0], image[0, 0, 0] = GOAL, BALL
    for mission in ("reach the goal", "pick up the ball", "open the door"):
        belief = None
        for action in (None, FORWARD, PICKUP):
            (answer,) = planner.plan([Request(Observation(image, 0, mission), belief, action)])
            if isinstance(answer, InvalidInput):
                raise answer
            belief = answer.belief
            gain_left(belief._replace(plan=Plan(end=belief.pose)))
    is_chokepoint(np.zeros(9, np.int64), 3, 4)
