"""The cause of each ending."""

import pytest
from gymnasium import Wrapper
from minigrid.core.world_object import Ball

from fogplan import World
from fogplan_core.world.actions import DONE, FORWARD, LEFT, PICKUP, TOGGLE
from fogplan_lab.worlds import from_picture
from playing import make
from tracing import trace_of

CORRIDOR = "####### #>...G# #######"


def end_of(env, actions=None, seed=0, **options):
    *_, last = trace_of(env, [seed], actions, **options).steps()
    return last["end"]


class Ends(Wrapper):
    """Loses the episode on step `last`, after calling `then` with the level."""

    def __init__(self, env, last, then=lambda level: None):
        super().__init__(env)
        self.last, self.then = last, then

    def step(self, action):
        observation, reward, terminated, truncated, info = super().step(action)
        if self.unwrapped.step_count == self.last:
            self.then(self.unwrapped)
            return self.unwrapped.gen_obs(), 0, True, False, {"is_success": False}
        return observation, reward, terminated, truncated, info


def test_a_win_and_a_truncation():
    assert end_of(from_picture(CORRIDOR))["summary"] == "won"
    assert end_of(from_picture(CORRIDOR, max_steps=2))["summary"] == "out of steps"


def test_an_abstention_is_named_with_its_reason():
    end = end_of(from_picture("##### #>#G# #####", max_steps=20))
    assert (end["cause"], end["summary"]) == ("abstained", "abstained: unsolvable")
    assert "goal" in end["detail"]


def test_a_known_hazard_kills_without_a_misprediction():
    end = end_of(from_picture("###### #>.~G# #....# ######"), [FORWARD] * 2)
    assert (end["cause"], end["killer"], end["detail"]) == ("died", "lava", "at (2, 0)")
    assert "misprediction" not in end


def test_a_hazard_that_the_world_lacks_is_a_misprediction():
    end = end_of(make("Fogplan-Mechanics-v0", mechanics="hotfloor"))
    assert end["summary"] == "killed by red floor" and "`deadly`" in end["misprediction"]


@pytest.mark.parametrize(
    ("rule", "action", "killer"),
    [
        ({"on": "toggle", "tile": "ball"}, TOGGLE, "blue ball"),
        ({"on": "turn"}, LEFT, "the rule: a turn on anything"),
    ],
)
def test_a_rule_that_loses_names_its_tile_or_itself(rule, action, killer):
    env = Ends(from_picture("##### #>oG# #...# #####"), 1)
    end = end_of(env, [action], world=World(rules=[rule | {"ends": "lost"}]))
    assert end["killer"].startswith(killer)
    assert "misprediction" not in end


@pytest.mark.parametrize("traits", [{}, {"moves": True}, {"moves": True, "deadly": True}])
def test_an_entity_that_enters_the_agents_cell_is_the_killer(traits):
    def pounce(level):
        assert isinstance(level.grid.get(2, 1), Ball)
        level.grid.set(2, 1, None)

    env = Ends(from_picture("##### #>oG# #...# #####"), 2, pounce)
    end = end_of(env, [DONE] * 2, world=World(tiles={"ball": traits} if traits else None))
    assert end["cause"] == "died" and end["killer"].endswith("ball")
    assert ("misprediction" in end) == ("deadly" not in traits)


def test_an_entity_that_attacks_from_out_of_view_is_the_killer():
    env = Ends(from_picture("##### #>oG# #...# #####"), 3, lambda level: level.grid.set(2, 1, None))
    world = World(tiles={"ball": {"moves": "chase", "speed": 0.5, "deadly": True}})
    end = end_of(env, [LEFT, LEFT, DONE], world=world)
    assert end["cause"] == "died" and end["killer"].endswith("ball") and "misprediction" not in end


def test_a_counter_that_runs_out_is_named_by_its_rule():
    rules = [{"on": "tick", "adds": {"air": -1}}, {"on": "tick", "below": {"air": 1}, "ends": "lost"}]
    world = World(counters={"air": {"start": 2}}, rules=rules)
    end = end_of(Ends(from_picture(CORRIDOR), 2), [DONE] * 2, world=world)
    assert end["cause"] == "died" and "air below 1" in end["killer"] and "misprediction" not in end


def test_a_bystander_is_not_blamed():
    end = end_of(Ends(from_picture("##### #>oG# #...# #####"), 2), [DONE] * 2)
    assert (end["cause"], end["summary"]) == ("lost", "lost on the action done at the blue ball")


def test_a_wrong_pickup_is_named():
    end = end_of(Ends(from_picture("##### #>ob# #...# #####", "pick up the box"), 1), [PICKUP])
    assert end["cause"] == "wrong_pickup" and "ball" in end["detail"]
