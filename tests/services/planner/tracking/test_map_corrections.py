import pytest

from fogplan_core.belief import Pose, Provenance
from fogplan_core.belief.ledger import Ledger
from fogplan_core.errors import InvalidInput
from fogplan_core.limits import MAX_MAP_SIDE
from fogplan_core.ports import Verdict
from fogplan_core.world.actions import DONE, FORWARD, PICKUP
from fogplan_planner.tracking.map_corrections import corrected, overlay, with_map_reset
from maps import NORTH, TILES, belief_in, map_of, picture_of, view_of

VIEW = view_of("... ... ...", direction=1)


def with_top_row_seen_at(belief, step):
    belief.chart.seen_at[1:-1, 1] = step
    return belief


def test_the_upper_map_wins_where_it_has_seen_a_cell():
    both = overlay(map_of("#k ##", step=1, left=0, top=0), map_of(".o ?.", step=7, left=0, top=0), 1, 0)
    assert (picture_of(both), both.left, both.top) == ("#.o ##.", -1, -1)
    assert both.seen_at[1:-1, 1:-1].T.tolist() == [[1, 7, 7], [1, 1, 7]]


def test_an_object_that_was_moved_in_both_frames_keeps_its_first_origin():
    under = map_of("...")._replace(moved=(Provenance(1, 0, 9, 9),))
    over = map_of("...")._replace(moved=(Provenance(3, 3, 0, 0),))
    assert overlay(under, over, 1, 0).moved == (Provenance(4, 3, 9, 9),)


def test_maps_that_are_too_far_apart_are_refused():
    with pytest.raises(InvalidInput, match="limit"):
        overlay(map_of("."), map_of("."), MAX_MAP_SIDE, 0)


def test_a_lost_agent_shelves_its_map_and_keeps_what_it_picked_up():
    belief, pose, action = corrected(belief_in("### .k. ..."), Verdict(None, PICKUP, Ledger(slips=1)), VIEW)
    assert (picture_of(belief.chart), picture_of(belief.shelved)) == (".", "### .k. ...")
    assert (pose, action, belief.hand, belief.ledger.slips) == (Pose(0, 0, 1), DONE, TILES["k"], 1)


def test_a_found_agent_has_one_map_in_the_shelved_frame():
    lost = belief_in("..o ... ...", shelved=map_of("#.. #.. #.."))
    belief, pose, action = corrected(lost, Verdict(Pose(0, -1, NORTH), FORWARD, Ledger(), shift=(1, 0)), VIEW)
    assert (picture_of(belief.chart), belief.shelved) == ("#..o #... #...", None)
    assert (belief.pose, pose, action) == (Pose(1, 0, NORTH), Pose(1, -1, NORTH), FORWARD)


def test_cells_merged_from_a_wrong_pose_are_forgotten_except_the_agents_own():
    old = with_top_row_seen_at(belief_in("### .k. ...", step=5), 4)
    belief, _, _ = corrected(old, Verdict(old.pose, DONE, Ledger(), forget_since=5), VIEW)
    assert picture_of(belief.chart) == "### ??? ?.?"
    assert picture_of(old.chart) == "### .k. ..."


def test_a_map_reset_keeps_only_the_latest_view():
    suspect = belief_in("### .k. ...", step=5, stale_before=3, ledger=Ledger(map_suspect=True))
    belief = with_map_reset(with_top_row_seen_at(suspect, 4))
    assert (picture_of(belief.chart), belief.stale_before, belief.ledger) == ("??? .k. ...", 0, Ledger())
