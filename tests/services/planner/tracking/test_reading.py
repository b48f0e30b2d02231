"""`read` and `record_action`, called as plain Python."""

import ctypes

import numpy as np
import pytest

from fogplan_core.belief import Belief, Plan, sensing
from fogplan_core.engine.phases import SCREEN
from fogplan_core.inputs import Input
from fogplan_core.options import Options
from fogplan_core.world.actions import FORWARD, LEFT
from fogplan_core.world.tiles import BALL, KEY, NOTHING, UNSEEN, WALL, tile_of
from fogplan_planner.phases import BAD_INPUT, NEEDS_CAPACITY, NEW_TILE
from fogplan_planner.slot import PlannerBatch
from fogplan_planner.tracking import reading

SCRATCH = (ctypes.c_uint8 * 4096)()
# MiniGrid's codes.
EMPTY, RED_BALL, BLUE_KEY, GREY_WALL, AGENT = (1, 0, 0), (6, 0, 0), (5, 2, 0), (2, 5, 0), 10


def image_of(width, height, cells=()):
    image = np.full((width, height, 3), EMPTY, np.uint8)
    for place, code in dict(cells).items():
        image[place] = code
    return image


def read(image, direction=0, executed=-1, belief=None):
    """Returns the next phase, the batch and the input."""
    batch, (width, height, channels) = PlannerBatch(1), image.shape
    batch.put(0, belief or Belief(), Options())
    given = Input(width=width, height=height, channels=channels, direction=direction, executed=executed)
    return reading.read(batch.slots[0], given, image.tobytes(), SCRATCH), batch, given


def test_a_partial_view_shows_the_hand_in_the_agents_cell():
    phase, batch, _ = read(image_of(3, 3, {(1, 1): RED_BALL, (1, 2): BLUE_KEY}), direction=2)
    view = batch.view(0)
    assert (phase, view.column, view.row, view.direction) == (SCREEN, 1, 2, 2)
    assert (view.front, view.hand, view.tiles[1, 2]) == (tile_of(BALL, 0), tile_of(KEY, 2), UNSEEN)


@pytest.mark.parametrize(("heading", "ahead", "right"), [(0, 2, 1), (1, 1, -2), (2, -2, -1), (3, -1, 2)])
def test_a_full_view_is_rotated_to_face_row_0_and_walled_in(heading, ahead, right):
    """The ball is two cells east and one south of the agent."""
    phase, batch, _ = read(image_of(5, 4, {(1, 1): (AGENT, 0, heading), (3, 2): RED_BALL}), direction=-1)
    view = batch.view(0)
    assert (phase, view.direction, view.hand, view.front) == (SCREEN, heading, None, NOTHING)
    assert view.tiles[view.column + right, view.row - ahead] == tile_of(BALL, 0)
    assert sorted(view.tiles.shape) == [6, 7]
    assert {*view.tiles[[0, -1]].ravel(), *view.tiles[:, [0, -1]].ravel()} == {tile_of(WALL, 5)}


@pytest.mark.parametrize(
    ("image", "arguments", "fault", "details"),
    [
        (image_of(2, 3), {}, sensing.BAD_SIZE, {}),
        (image_of(3, 3)[..., :2], {}, sensing.FEW_CHANNELS, {}),
        (image_of(4, 4), {}, sensing.NOT_A_SQUARE, {}),
        (image_of(3, 3), {"direction": 4}, sensing.BAD_DIRECTION, {}),
        (image_of(3, 3), {"executed": 7}, reading.BAD_ACTION, {}),
        (image_of(3, 3, {(1, 2): GREY_WALL}), {}, sensing.BAD_HAND, {"x": 1, "y": 2}),
        (
            image_of(3, 3, {(0, 0): (AGENT, 0, 0), (2, 1): (AGENT, 0, 0)}),
            {},
            sensing.TWO_AGENTS,
            {"marked": 7},
        ),
        (image_of(3, 3, {(1, 1): (AGENT, 0, 3)}), {}, sensing.OTHER_DIRECTION, {"marked_direction": 3}),
    ],
)
def test_bad_input_is_refused_with_its_fault(image, arguments, fault, details):
    phase, batch, _ = read(image, **arguments)
    step_state = batch.slots[0].step_state
    assert (phase, step_state.fault) == (BAD_INPUT, fault)
    assert {name: getattr(step_state.reading, name) for name in details} == details


def test_an_unknown_tile_goes_to_the_slow_path():
    assert read(image_of(3, 3, {(0, 0): (77, 0, 0)}))[0] == NEW_TILE


def test_a_large_image_is_read_once_the_slot_has_grown_as_it_asks():
    image = image_of(41, 41)
    phase, batch, given = read(image)
    assert phase == NEEDS_CAPACITY
    batch.grow(0, batch.slots[0].step_state.needed_cells)
    assert reading.read(batch.slots[0], given, image.tobytes(), SCRATCH) == SCREEN


@pytest.mark.parametrize(
    ("executed", "sent", "overridden"), [(-1, FORWARD, 0), (FORWARD, FORWARD, 0), (LEFT, LEFT, 1)]
)
def test_the_advice_is_taken_to_have_run_unless_the_caller_names_another_action(executed, sent, overridden):
    _, batch, given = read(
        image_of(3, 3), executed=executed, belief=Belief(plan=Plan(bytes([FORWARD, LEFT])))
    )
    slot = batch.slots[0]
    reading.record_action(slot, given)
    assert (slot.seen.sent, slot.step_state.overridden, slot.seen.unadvised) == (sent, overridden, overridden)
