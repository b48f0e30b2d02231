import pytest

from fogplan_core.belief import Boundary, Plan
from fogplan_core.world.actions import DONE, FORWARD, LEFT, PICKUP
from fogplan_planner.tracking.resets import follows
from maps import TILES, belief_in, view_of

ROOM = "#k# ... ..."


@pytest.mark.parametrize(
    ("actions", "view", "expected"),
    [
        ([DONE], view_of(ROOM), True),
        ([FORWARD], view_of("??? #k# ..."), True),
        ([DONE], view_of("??? #k# ..."), False),
        ([LEFT, DONE, FORWARD], view_of("??? #k# ..."), True),
        ([DONE], view_of(".k# ... ..."), False),  # a wall has gone
        ([DONE], view_of("#.# ... ..."), False),  # an object has gone
        ([DONE], view_of(ROOM, direction=0), False),
        ([DONE], view_of(ROOM, hand=TILES["k"]), False),
    ],
)
def test_a_view_follows_if_one_of_the_actions_explains_it(actions, view, expected):
    assert (
        follows(belief_in(ROOM, plan=Plan(bytes([DONE]))), actions, view, movers_expected=False) == expected
    )


def test_once_nothing_is_left_to_do_one_object_may_change_but_not_two():
    assert follows(belief_in("kk. ... ..."), [DONE], view_of("k.. ... ..."), movers_expected=False)
    assert not follows(belief_in("kk. ... ..."), [DONE], view_of("... ... ..."), movers_expected=False)


def test_the_actions_own_changes_are_expected():
    belief, after = belief_in("### .k. ..."), view_of("### ... ...", hand=TILES["k"])
    assert follows(belief, [PICKUP], after, movers_expected=False)
    assert not follows(belief, [DONE], after, movers_expected=False)


@pytest.mark.parametrize("movers_expected", [False, True])
def test_a_ball_may_be_elsewhere_only_if_movers_are_expected(movers_expected):
    assert (
        follows(belief_in("o.. ... ..."), [DONE], view_of(".o. ... ..."), movers_expected) == movers_expected
    )


def test_no_view_follows_an_announced_end():
    assert not follows(
        belief_in(ROOM, boundary=Boundary.SURELY), [DONE], view_of(ROOM), movers_expected=False
    )
