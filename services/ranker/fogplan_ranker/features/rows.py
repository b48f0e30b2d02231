"""One candidate's feature vector. Every number is of the order of 1."""

from typing import Annotated, TypeAlias

import numpy as np
from numpy.typing import NDArray

from fogplan_core.record import Floats, Record
from fogplan_ranker.atlas.mixture import CODE_WIDTH

Features: TypeAlias = NDArray[np.float32]

# Raise it whenever a feature changes its meaning or place, and add a step to `migration`.
FEATURE_VERSION = 2


class FeatureRow(Record):
    # Getting there.
    frontier_score: float
    extra_distance: float
    log_distance: float
    log_gain: float
    detour: float
    ahead_of_agent: float
    same_heading: float
    # What is done there.
    opens_door: float
    opens_lock: float
    opens_box: float
    # What it may show.
    ground_lit: float
    wall_lit: float
    lit_within_chart: float
    lit_on_wanted_side: float
    patch_size: float
    patch_is_enclosed: float
    fog_near: float
    fog_far: float
    # Where it is.
    chart_ahead: float
    chart_behind: float
    chart_narrow_side: float
    chart_wide_side: float
    in_agent_room: float
    in_start_room: float
    room_size: float
    room_fog: float
    room_open_doors: float
    room_shut_doors: float
    candidates_near: float
    to_other_door: float
    to_all_doors: float
    towards_due: float
    towards_later: float
    # The same for all candidates.
    agent_room_fog: float
    agent_room_shut_doors: float
    agent_in_start_room: float
    log_step: float
    log_known: float
    doors_seen: float
    objects_seen: float
    door_missing: float
    object_missing: float
    goal_missing: float
    key_missing: float
    due_is_known: float
    side_wanted: float
    later_missing: float
    hand_full: float
    # By the forecast, for this candidate. "aim" is the probability of the next target; "lit" is revealed.
    extra_steps: float
    steps_onward: float
    steps_ahead: float
    extra_straight_steps: float
    straight_gain: float
    turns_expected: float
    aim_lit: float
    log_aim_lit: float
    log_aim_lit_in_room: float
    aim_lit_a_step: float
    tool_lit: float
    openings_lit: float
    aim_beyond_lit: float
    room_aim: float
    room_aim_left: float
    room_aim_next_door: float
    room_aim_further: float
    room_is_hinted: float
    room_is_own: float
    aim_near: float
    aim_far: float
    aim_ahead: float
    wall_ahead: float
    wall_aside: float
    # By the forecast, the same for all candidates.
    unfamiliar: float
    certainty: float
    aim_peak: float
    target_left: float
    tool_share: float
    own_room_aim: float
    own_room_aim_next_door: float
    hint_given: float
    code: Annotated[Floats, CODE_WIDTH]  # the posterior mean of the layout classes' embeddings


FEATURE_NAMES = (*list(FeatureRow.__annotations__)[:-1], *(f"code_{index}" for index in range(CODE_WIDTH)))
FEATURE_COUNT = len(FEATURE_NAMES)
FRONTIER_SCORE, UNFAMILIAR = map(FEATURE_NAMES.index, ("frontier_score", "unfamiliar"))
# The features from here on are the same for all candidates.
FIRST_SHARED = UNFAMILIAR
