"""Described worlds, judged by simulators that share nothing with the planner."""

import random

import pytest
from minigrid.wrappers import FullyObsWrapper

from fogplan import Abstention, Agent, World
from fogplan_lab.mechanics import MECHANICS, course
from fogplan_lab.mechanics.course import NUMBERS
from fogplan_lab.mechanics.tasks import TASKS
from fogplan_lab.shocks import Shock
from fogplan_lab.worlds import from_picture
from fogplan_planner.reference import ReferenceProblem
from playing import TOGGLE, Episode, make

COMBINABLE = [name for name, kind in MECHANICS.items() if kind not in TASKS]
PAIRS = ["+".join(random.Random(seed).sample(COMBINABLE, 2)) for seed in range(40)]


@pytest.mark.parametrize("names", [*MECHANICS, *PAIRS])
def test_random_layouts_are_won_in_either_view(names):
    env = course(names)
    for view in (env, FullyObsWrapper(env)):
        assert [seed for seed in range(5) if not Episode(view, Agent(world=env.truth), seed).won] == []


# The flat search walks on scree, cannot foresee a slime, and takes too long over a recipe or a harvest.
@pytest.mark.parametrize("name", sorted(MECHANICS.keys() - {"scree", "slime", "recipe", "harvest"}))
def test_with_all_in_view_it_is_nearly_as_short_as_the_flat_search(name):
    env, ours, least = FullyObsWrapper(course(name)), 0, 0
    for seed in range(3):
        agent = Agent(world=env.unwrapped.truth)
        agent.act(env.reset(seed=seed)[0])
        least += len(ReferenceProblem(agent.belief).flat().actions)
        ours += len(Episode(env, agent, seed).steps)
    assert least <= ours <= 1.15 * least


@pytest.mark.parametrize("name", MECHANICS)
def test_an_unsolvable_layout_ends_in_an_abstention(name):
    env = course(name, solvable=False, max_steps=3000)
    # One of harvest's coins is walled in, and only a full view tells that from a world with fewer coins.
    episode = Episode(FullyObsWrapper(env) if name == "harvest" else env, Agent(world=env.truth))
    assert episode.last.abstention in (Abstention.UNSOLVABLE, Abstention.BLOCKED), episode.last.reason
    assert not episode.steps[-1].terminated


@pytest.mark.parametrize(
    "level", ["MiniGrid-DistShift1-v0", "MiniGrid-MazeLavaS11-v0", "MiniGrid-LavaCrossingS11N5-v0"]
)
def test_a_declared_long_stride_wins_where_it_can_and_never_ends_in_lava(level):
    env, agent = make(level, "long-stride"), Agent(world=World(rules=[{"on": "step", "stride": 2}]))
    episodes = [Episode(env, agent, seed) for seed in range(10)]
    assert not [each for each in episodes if each.steps[-1].terminated and not each.won]
    won_in_full_view = [Episode(FullyObsWrapper(env), agent, seed).won for seed in range(10)]
    assert [each.won for each in episodes] == won_in_full_view and any(won_in_full_view)


class Lift(Shock):
    """Toggling a ball moves the agent three cells east."""

    def before(self, action):
        if action == TOGGLE and getattr(self.ahead, "type", "") == "ball":
            self.world.agent_pos = (self.world.agent_pos[0] + 3, 1)
        return action


@pytest.mark.parametrize("jump", [{"offset": [3, 0]}, {"lands_on": "floor"}])
def test_a_jump_by_toggle_is_made_into_fog(jump):
    env = Lift(from_picture("######## #>.o#fG# ########", legend={"f": "blue floor"}))
    assert Episode(env, Agent(world=World(rules=[{"on": "toggle", "tile": "ball", **jump}]))).won


def test_a_cell_that_could_not_be_entered_is_tried_again_once_its_tile_is_gone():
    env, wrong = course("curtain"), World(types=NUMBERS, tiles={"curtain": {"walkable": True}})
    assert [seed for seed in range(5) if not Episode(env, Agent(world=wrong), seed).won] == []
