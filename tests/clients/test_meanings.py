"""`learn`, where the mission changes and is in the level's own words; and a world for one episode."""

import gymnasium
import pytest
from minigrid.core.grid import Grid
from minigrid.core.mission import MissionSpace
from minigrid.core.world_object import Ball, Floor, Key, WorldObj
from minigrid.minigrid_env import MiniGridEnv
from typer.testing import CliRunner

from fogplan import Agent, InvalidInput, VectorAgent, World, learn
from fogplan_cli.main import app
from fogplan_lab.episode import run_episode

TASKS = {
    "Ring for tea": ("toggle", "type30", "yellow"),
    "ring for help": ("toggle", "type30", "red"),
    "visit the vault": ("step on", "type31", "blue"),
    "visit the attic": ("step on", "type31", "purple"),
}
THINGS = {"serve a plum": ("pick up", "ball", "purple"), "find my opener": ("pick up", "key", "grey")}


class Own(WorldObj):
    def __init__(self, number, colour):
        super().__init__("floor", colour)
        self.number, self.type = number, f"type{number}"

    def encode(self):
        return self.number, Floor(self.color).encode()[1], 0

    def can_overlap(self):
        return self.number > 30


class Manor(MiniGridEnv):
    """One action on one tile wins, and the mission says which. With `has_pit`, a tile of type 32 kills."""

    def __init__(self, tasks=TASKS, has_pit=False):
        super().__init__(MissionSpace(lambda: ""), grid_size=7, max_steps=300, see_through_walls=True)
        self.tasks, self.has_pit = tasks, has_pit

    def _gen_grid(self, width, height):
        self.grid = Grid(width, height)
        self.grid.wall_rect(0, 0, width, height)
        things = [
            {"ball": Ball, "key": Key}[kind](colour) if kind.isalpha() else Own(int(kind[4:]), colour)
            for _, kind, colour in sorted({*self.tasks.values()})
        ]
        cells = self._rand_subset([(2, 2), (2, 4), (4, 2), (4, 4), (3, 3)], 5)
        for thing, cell in zip(things + [Own(32, "red")] * self.has_pit, cells, strict=False):
            self.put_obj(thing, *cell)
        self.agent_pos, self.agent_dir = (1, 1), self._rand_int(0, 4)
        self.mission = self._rand_elem(self.tasks)

    def step(self, action):
        front = self.grid.get(*self.front_pos)
        obs, _, _, truncated, info = super().step(action)
        ground = self.grid.get(*self.agent_pos)
        verb, *wanted = self.tasks[self.mission]
        thing = {"toggle": action == 5 and front, "step on": ground, "pick up": self.carrying}[verb]
        has_won = bool(thing) and [thing.type, thing.color] == wanted
        return obs, float(has_won), has_won or bool(ground and ground.type == "type32"), truncated, info


gymnasium.register("Manor-v0", f"{__name__}:Manor")


@pytest.mark.parametrize(("tasks", "has_pit"), [(TASKS, False), (TASKS, True), (THINGS, False)])
def test_each_mission_gets_its_meaning_and_none_becomes_the_goal(tasks, has_pit):
    env = Manor(tasks, has_pit)
    world = World.parse(str(learn(env, 24)))
    assert dict(world.declared.words) == {
        text.lower(): f"{verb} a {colour} {kind}" for text, (verb, kind, colour) in tasks.items()
    }
    assert not world.declared.goal and not any(rule.ends == "won" for rule in world.declared.rules)
    assert any(row.deadly for row in world.declared.tiles) == has_pit
    assert all(run_episode(env, Agent(world=world), seed).success for seed in range(100, 120))


def test_a_mission_that_was_never_seen_is_refused():
    world, (obs, _) = learn(Manor(), 12), Manor().reset(seed=0)
    with pytest.raises(InvalidInput, match="cannot understand"):
        Agent(world=world).act(obs | {"mission": "ring for supper"})


def test_a_mission_that_never_changes_needs_no_words():
    env = Manor({"ring for tea": TASKS["Ring for tea"]})
    world = learn(env, 5)
    assert not world.declared.words
    assert run_episode(env, Agent(world=world), 100).success


def test_the_command_lists_the_meanings(tmp_path):
    words = f"learn {__name__}:Manor-v0 --out {tmp_path}/manor.toml".split()
    output = CliRunner().invoke(app, words, catch_exceptions=False).output
    assert "'ring for tea': toggle a yellow type30" in output
    assert "wins 20 of 20" in output


def test_a_world_given_to_reset_lasts_one_episode():
    (obs, _), own = Manor().reset(seed=0), World(counters={"coins": {"start": 2}}, goal="face a type30")
    agent, agents = (
        Agent(mission="face a type31", tile_types={31: "deadly"}),
        VectorAgent(2, mission="face a type31"),
    )
    for world in (own, None):
        agent.reset(world=world, keep_rules=True)
        agent.act(obs)
        assert agent.belief.counters == ({"coins": 2} if world else {})
        assert any(row.deadly for row in agent.world.declared.tiles)
        agents.reset()
        agents.reset([False, True], world=world)
        agents.act([obs, obs | {"counters": world and {"coins": 5}}])
        assert [each.counters for each in agents.beliefs] == [{}, {"coins": 5} if world else {}]
    with pytest.raises(InvalidInput, match="keep_rules"):
        agent.reset(world=World(actions=["forward", "left"]), keep_rules=True)
    with pytest.raises(InvalidInput, match="neither a file"):
        agent.reset(world="missing.toml")
