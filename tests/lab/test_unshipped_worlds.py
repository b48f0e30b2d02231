import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fogplan import Abstention, Agent
from fogplan_lab.episode import play, run_episode
from fogplan_lab.worlds import Maze, RandomLayout

LAYOUTS = st.fixed_dictionaries(
    {
        "size": st.integers(7, 13),
        "task": st.sampled_from(["reach", "pickup"]),
        "agent_view_size": st.sampled_from([3, 5, 7, 9, 11]),
        "see_through_walls": st.booleans(),
    }
)
SEEDS = st.integers(0, 10**6)


@settings(derandomize=True, max_examples=100, deadline=None)
@given(LAYOUTS, SEEDS)
def test_a_solvable_layout_is_solved(layout, seed):
    outcome = run_episode(RandomLayout(**layout), Agent(), seed)
    assert outcome.success, outcome.ending
    assert not outcome.divergences


@settings(derandomize=True, max_examples=25, deadline=None)
@given(LAYOUTS, SEEDS)
def test_an_unsolvable_layout_is_given_up_with_the_cause(layout, seed):
    steps = play(RandomLayout(solvable=False, **layout), Agent(), seed)
    decision = next(step.decision for step in steps if step.decision.action is None)
    assert decision.abstention == Abstention.UNSOLVABLE
    assert ("goal" if layout["task"] == "reach" else "green ball") in decision.reason


@pytest.mark.parametrize("loops", [0, 0.3])
def test_mazes_of_the_wfc_levels_size_are_solved(loops):
    maze, agent = Maze(25, loops), Agent()
    assert all(run_episode(maze, agent, seed).success for seed in range(10))
