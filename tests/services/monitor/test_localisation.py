"""Localisation by itself: the pose that is found for a view, given the belief before it."""

import numpy as np
import pytest
from minigrid.wrappers import FullyObsWrapper

from fogplan import Agent, DivergenceKind
from fogplan_core.belief import Pose
from fogplan_core.belief.value import compiled_world_of
from fogplan_core.belief.view import ViewHeader
from fogplan_core.observation import View
from fogplan_lab.worlds import from_picture
from fogplan_monitor.diagnosis import Diagnosis
from fogplan_monitor.localise.pose import find_agent
from fogplan_monitor.placing import relocate
from playing import DONE, FORWARD, LEFT, RIGHT

ROOM = "######### #>......# #.......# #....k..# #......o# #G......# #########"


def belief_in(env):
    agent = Agent()
    agent.act(env.reset(seed=0)[0])
    return agent.belief


def diagnosis(picture, pose, sent=FORWARD):
    """The agent has seen it all and sent an action. It now has a view from `pose`, counted from its start."""
    env = from_picture(picture, see_through_walls=True)
    belief = belief_in(FullyObsWrapper(env))
    env.agent_pos, env.agent_dir = np.add(env.agent_pos, pose[:2]), pose.heading
    elsewhere = Agent()
    elsewhere.act(env.gen_obs())
    # That agent's map is the view, with the agent at (0, 0).
    dx, dy = Pose(0, 0, pose.heading).front
    tiles = np.zeros((7, 7), np.uint8)
    for column in range(7):
        for row in range(7):
            ahead, right = 6 - row, column - 3
            tiles[column, row] = elsewhere.belief.chart.at(ahead * dx - right * dy, ahead * dy + right * dx)
    view = View(tiles, column=3, row=6, direction=pose.heading, hand=belief.hand)
    return Diagnosis(belief, compiled_world_of(belief), view, ViewHeader(sent=sent))


@pytest.mark.parametrize(
    ("pose", "action"),
    [(Pose(1, 0, 0), FORWARD), (Pose(0, 0, 0), DONE), (Pose(0, 0, 1), RIGHT), (Pose(0, 0, 3), LEFT)],
)
def test_the_action_that_really_ran_is_found(pose, action):
    move = find_agent(diagnosis(ROOM, pose))
    assert (move.pose, move.action) == (pose, action)


def test_a_step_of_two_cells_is_found():
    assert find_agent(diagnosis(ROOM, Pose(2, 0, 0))).pose == Pose(2, 0, 0)


def test_a_displaced_agent_is_placed_by_its_landmarks():
    displaced = diagnosis(ROOM, Pose(2, 3, 0))
    assert find_agent(displaced) == Pose(2, 3, 0)
    assert [found.kind for found in displaced.divergences] == [DivergenceKind.POSE_SLIP]


def test_a_view_that_fits_two_places_is_placed_at_neither():
    rows = ["#.......", "#..k.o..", "#......."]
    wall = "#" * 8

    def picture(rooms):
        body = [wall * rooms, *(row * rooms for row in rows), wall * rooms]
        body = [f"{'#' * 3}{row}#" for row in [wall * rooms] * 2 + body + [wall * rooms] * 2]
        return " ".join(body).replace(".", ">", 1)

    pose, far_away = Pose(0, 1, 0), Pose(40, 40, 0)
    assert relocate(diagnosis(picture(1), pose), far_away).pose == pose
    assert relocate(diagnosis(picture(2), pose), far_away) is None
