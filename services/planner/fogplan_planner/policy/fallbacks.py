"""The fallback order: what a replan tries, from the safest to the last resort."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from fogplan_core.world.tables import ALL_PERMITS, LIFTING, MAY_BE_IRREVERSIBLE, MAY_RETRY_FAILURES
from fogplan_planner.policy import preconditions as p
from fogplan_planner.policy import strategies as s
from fogplan_planner.slot import Slot
from fogplan_planner.workspace import Workspace


class Fallback(NamedTuple):
    """One row of the order. The first that applies and finds a plan ends the replan.

    A permit is a bit that lets a search use one kind of action that is otherwise barred.
    """

    name: str
    when: Callable[[Slot], bool]
    strategy: Callable[[Workspace, Slot], int]
    # How many of lifting, toggling and opening it may use although a risk withholds them, in `Task.order`.
    risks: int = 0
    allows: int = 0  # further permits
    # It may act irreversibly without meeting the goal, and so destroy a plan that a pruned search missed.
    # A complete search therefore comes first, and the row is skipped if that runs out of budget.
    after_complete_search: bool = False


# A row that takes every risk and may act irreversibly, once the complete search has found no plan.
_last_resort = partial(Fallback, risks=3, allows=MAY_BE_IRREVERSIBLE, after_complete_search=True)

FALLBACKS = (
    Fallback("resume the plan", p.override_changed_only_pose, s.resume_plan),
    Fallback("try unknown ground", p.is_learning_with_goal, s.try_unknown_ground),
    # Without a goal there is no plan to destroy.
    _last_resort(
        "experiment to find a goal",
        p.is_learning_without_goal,
        s.experiment_freely,
        after_complete_search=False,
    ),
    Fallback("explore nearby", p.large_map_lacks_goal, s.explore_nearby),
    Fallback("pursue or explore", p.always, s.pursue_or_explore),
    Fallback("collect on this side", p.has_irreversible_rules, s.collect_on_this_side, allows=LIFTING),
    _last_resort("explore irreversibly", p.has_irreversible_rules, s.pursue_or_explore, risks=0),
    Fallback("wait for movers", p.expects_movers, s.wait_for_movers),
    Fallback("test a hidden hand", p.hidden_hand_may_be_full, s.test_hidden_hand),
    _last_resort("take one risk", p.withholds_first_risk, s.retry_if_freer, risks=1),
    _last_resort("take two risks", p.withholds_second_risk, s.retry_if_freer, risks=2),
    _last_resort("take every risk", p.withholds_third_risk, s.retry_if_freer),
    _last_resort("open containers", p.always, s.open_containers),
    _last_resort("open a held container", p.always, s.open_held_container),
    _last_resort("move into fog", p.always, s.move_into_fog),
    Fallback("assume all is explored", p.always, s.assume_fully_explored),
    # The next two repeat actions that fail, so they need not wait for the complete search.
    Fallback(
        "try other tools", p.has_no_blind_choice, s.try_other_tools, risks=3, allows=MAY_BE_IRREVERSIBLE
    ),
    Fallback(
        "retest failures",
        p.has_failures,
        s.retest_failures,
        risks=3,
        allows=MAY_BE_IRREVERSIBLE | MAY_RETRY_FAILURES,
    ),
    _last_resort("experiment", p.can_experiment, s.experiment_singly),
    Fallback("revisit the ground", p.ground_not_revisited, s.revisit_ground, risks=3),
    _last_resort("experiment in pairs", p.can_experiment, s.experiment_in_pairs),
    _last_resort("unrestricted search", p.always, s.search_and_explore_completely, allows=ALL_PERMITS),
    Fallback("revisit the walls", p.walls_not_revisited, s.revisit_walls, risks=3),
)
