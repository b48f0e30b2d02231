"""`grow_map` and `merge`, called as plain Python."""

from fogplan_core.belief import Belief, Pose
from fogplan_core.belief.sim_state import begin_transition_from_belief
from fogplan_core.engine.slot import MoveRecord
from fogplan_core.limits import MAX_CELLS, MAX_MAP_SIDE
from fogplan_core.options import Options
from fogplan_core.world.actions import PICKUP
from fogplan_core.world.episode_flags import SAW_LOCK_OR_OBJECT, SAW_OCCLUSION
from fogplan_core.world.transition import Transition, undo
from fogplan_planner.slot import PlannerBatch
from fogplan_planner.tracking import merge as merging
from fogplan_planner.tracking.update import predict
from maps import NORTH, belief_in, picture_of, view_of


def loaded(belief, picture, pose):
    batch = PlannerBatch(1)
    batch.put(0, belief, Options())
    batch.show(0, view_of(picture))
    batch.slots[0].move = MoveRecord(**pose._asdict())
    return batch, merging.grow_map(batch.slots[0], [0] * MAX_CELLS)


def merged(belief, picture, action=None):
    """The map after a view from the belief's pose, and the merge flags."""
    batch, result = loaded(belief, picture, belief.pose)
    slot, transition = batch.slots[0], Transition()
    assert result == merging.FITS
    begin_transition_from_belief(slot.now, transition)
    if action is not None:
        predict(slot, transition, action)
        undo(slot.now.grid, transition)
    slot.now.state.step += 1
    flags = merging.merge(slot, transition)
    assert slot.now.known == (batch.belief(0).chart.tiles > 0).sum()
    return batch.belief(0).chart, flags


def test_a_view_is_rotated_onto_a_map_that_grows_to_hold_it():
    east, flags = merged(Belief(pose=Pose(0, 0, 0)), "#.o ... ...")
    assert (picture_of(east), east.left, east.top) == ("..# ... ..o", -1, -2)
    assert flags & merging.NEW_CELLS and flags & SAW_LOCK_OR_OBJECT and not flags & merging.CHANGED
    assert picture_of(merged(Belief(pose=Pose(0, 0, NORTH)), "#.o ... ...")[0]) == "#.o ... ..."


def test_a_view_that_shows_nothing_new_only_renews_the_times():
    chart, flags = merged(belief_in("### ... ...", step=4), "### ... ...")
    assert flags == 0 and set(chart.seen_at[1:-1, 1:-1].ravel()) == {5}


def test_a_hidden_cell_keeps_its_tile_and_its_time():
    chart, flags = merged(belief_in("k.. ### ...", step=4), "??? ### ...")
    assert (picture_of(chart), flags) == ("k.. ### ...", SAW_OCCLUSION)
    assert chart.seen_at[1, 1:-1].tolist() == [4, 5, 5]


def test_an_object_that_vanishes_has_moved_unless_the_agent_took_it():
    belief = belief_in("... .k. ...")
    assert merged(belief, "... ... ...")[1] == merging.CHANGED | merging.THING_MOVED
    assert not merged(belief, "... ... ...", PICKUP)[1] & merging.THING_MOVED


def test_a_map_that_would_pass_the_slots_capacity_or_the_limit_is_left_as_it_is():
    belief = belief_in("#.o ... ...")
    for pose, expected in ((Pose(40, 40, NORTH), 45 * 45), (Pose(MAX_MAP_SIDE, 0, NORTH), merging.TOO_LARGE)):
        batch, result = loaded(belief, "... ... ...", pose)
        assert (result, picture_of(batch.belief(0).chart)) == (expected, "#.o ... ...")
