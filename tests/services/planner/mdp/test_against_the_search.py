"""What the classical search wins is also won by value iteration, under the objective "return"."""

import pytest

from random_worlds import play, random_scenario

BLIND_STEP_AT_A_SOLID_TILE, MANY_DROPS = [21, 75, 816], [688, 920, 1010, 1148]


@pytest.mark.parametrize("seed", BLIND_STEP_AT_A_SOLID_TILE + MANY_DROPS)
def test_a_paid_goal_is_reached_where_the_mission_is_won(seed):
    scenario = random_scenario(seed)
    assert scenario.mission == "get to the goal" and play(scenario).state.ending == "won"
    paid = {
        "objective": "return",
        "max_steps": 300,
        "tiles": scenario.keys["tiles"] | {"goal": {"reward": 1}},
    }
    assert play(scenario._replace(keys=scenario.keys | paid)).state.ending == "won"
