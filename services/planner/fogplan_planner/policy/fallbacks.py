"""The fallback order: what a replan tries, from the safest to the last resort."""

from collections.abc import Callable
from typing import NamedTuple

from fogplan_core.world.tables import COMMITTING, GAMBLING, RETESTING, SPOILING
from fogplan_planner.policy import preconditions as p
from fogplan_planner.policy import strategies as s
from fogplan_planner.slot import Slot
from fogplan_planner.workspace import Workspace


class Fallback(NamedTuple):
    """One row of the order. The first that applies and finds a plan ends the replan."""

    name: str
    when: Callable[[Slot], bool]
    strategy: Callable[[Workspace, Slot], int]
    # How many of the three kinds of action that the world's risks withhold it may use, in the task's order.
    risks: int = 0
    allows: int = 0  # further permits
    # It may act irreversibly without meeting the goal, and so destroy a plan that a pruned search missed.
    # A complete search therefore comes first, and the row is skipped if that runs out of budget.
    irreversible: bool = False


_UNRESTRICTED = COMMITTING | GAMBLING | SPOILING | RETESTING

# fmt: off
FALLBACKS = (
    Fallback("try unknown ground", p.is_learning_with_goal, s.try_unknown_ground),
    Fallback("experiment to find a goal", p.is_learning_without_goal, s.experiment_freely, 3, COMMITTING),
    Fallback("pursue or explore", p.always, s.pursue_or_explore),
    Fallback("explore irreversibly", p.has_irreversible_rules, s.pursue_or_explore, 0, COMMITTING, True),
    Fallback("wait for movers", p.expects_movers, s.wait_for_movers),
    Fallback("test a hidden hand", p.hidden_hand_may_be_full, s.test_hidden_hand),
    Fallback("look for what moved", p.something_has_moved, s.revisit_since_change),
    Fallback("take one risk", p.withholds_first_risk, s.retry_if_freer, 1, COMMITTING, True),
    Fallback("take two risks", p.withholds_second_risk, s.retry_if_freer, 2, COMMITTING, True),
    Fallback("take every risk", p.withholds_third_risk, s.retry_if_freer, 3, COMMITTING, True),
    Fallback("open containers", p.always, s.open_containers, 3, COMMITTING, True),
    Fallback("open a held container", p.always, s.open_held_container, 3, COMMITTING, True),
    Fallback("move into fog", p.always, s.move_into_fog, 3, COMMITTING, True),
    Fallback("assume all is explored", p.always, s.assume_fully_explored),
    Fallback("try other tools", p.has_no_blind_choice, s.try_other_tools, 3, COMMITTING),
    Fallback("retest failures", p.has_failures, s.retest_failures, 3, COMMITTING | RETESTING),
    Fallback("experiment", p.can_experiment, s.experiment_singly, 3, COMMITTING, True),
    Fallback("revisit the ground", p.ground_not_revisited, s.revisit_ground, 3),
    Fallback("experiment in pairs", p.can_experiment, s.experiment_in_pairs, 3, COMMITTING, True),
    Fallback("gamble", p.always, s.retry_if_freer, 3, COMMITTING | GAMBLING, True),
    Fallback("unrestricted search", p.always, s.search_and_explore_completely, 3, _UNRESTRICTED, True),
    Fallback("revisit the walls", p.walls_not_revisited, s.revisit_walls, 3),
)
# fmt: on
