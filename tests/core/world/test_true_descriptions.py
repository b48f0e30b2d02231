"""Under a true description the agent learns no rule, dies no foreseeable death and gives no false verdict."""

from collections import Counter

import pytest
from minigrid.core.world_object import Floor, Lava

from fogplan import Abstention, Agent, World, learn
from fogplan_lab.shocks import LongStride, Shock
from fogplan_lab.worlds import from_picture
from playing import Episode, for_seeds
from random_worlds import Scenario, play, random_scenario
from simulator import State
from sokoban import sokoban

NUMBERS = {"coin": 11, "crate": 12, "gate": 13, "ice": 14, "moss": 15}
TILES = {
    **{name: {"walkable": True} for name in ("coin", "ice", "moss")},
    **{name: {"opaque": True} for name in ("crate", "gate")},
}
RULES = [
    {"on": "enter", "tile": "coin", "becomes": "empty"},
    {"on": "bump", "tile": "crate", "pushes": True},
    {"on": "enter", "tile": "gate", "side": "east"},
    {"on": "enter", "tile": "ice", "slides": True},
    {"on": "enter", "tile": "moss", "becomes": "lava"},
]
SYMBOLS = dict(zip("#.>G~cX|im", ("wall", "empty", "empty", "goal", "lava", *NUMBERS), strict=True))
TO_GOAL, ALL_COINS = "get to the goal", "collect all the coins"


def drawn(picture, mission=TO_GOAL, view=7):
    """The rows are parted by spaces, and get a wall around them. The agent `>` faces east."""
    inner = picture.split()
    rows = [f"#{row}#" for row in ("#" * len(inner[0]), *inner, "#" * len(inner[0]))]
    grid = {(x, y): SYMBOLS[rows[y][x]] for x in range(len(rows[0])) for y in range(len(rows))}
    start = next((row.index(">"), y) for y, row in enumerate(rows) if ">" in row)
    return Scenario({"types": NUMBERS, "tiles": TILES, "rules": RULES}, mission, State(grid, start, 0), view)


def coins_not_walled_off(state):
    """Nothing tells a world with a walled-off part from one that ends at those walls."""
    reached, frontier = {state.cell}, [state.cell]
    while frontier:
        x, y = frontier.pop()
        for cell in (x + 1, y), (x - 1, y), (x, y + 1), (x, y - 1):
            if cell not in reached and state.grid[cell] != "wall":
                reached.add(cell)
                frontier.append(cell)
    return sum(state.grid[cell] == "coin" for cell in reached)


@pytest.mark.slow
@for_seeds(500)
def test_random_rule_sets_give_no_false_rule_death_or_verdict(seed):
    scenario = random_scenario(seed)
    state, decision, learned, _, had_seen = play(scenario)
    assert learned == []
    assert state.ending or decision.abstention
    if state.ending == "lost":
        assert not had_seen.issuperset(state.entered)
    if decision.abstention == Abstention.GOAL_MET:
        assert scenario.mission == ALL_COINS and not coins_not_walled_off(state)
    if decision.abstention == Abstention.UNSOLVABLE:
        assert not scenario.simulator.can_win(state, 2000)


def test_random_rule_sets_are_mostly_won_and_sometimes_proved_unsolvable():
    played = [play(random_scenario(seed)) for seed in range(200)]
    endings = Counter(each.state.ending or each.decision.abstention for each in played)
    assert endings["won"] >= 130 and endings[Abstention.UNSOLVABLE] >= 5


@pytest.mark.parametrize("view", [3, 7])
@pytest.mark.parametrize(
    ("picture", "mission"),
    [
        (">.|..G", TO_GOAL),
        (">cX... ..#..c", ALL_COINS),
        (">c|.c", ALL_COINS),
        (">.X... ..#..G", TO_GOAL),
        (">....#..G ..XXXX... .....#...", TO_GOAL),
        (">iiiiiiiiiiii.. #############.G", TO_GOAL),
    ],
)
def test_fog_behind_what_a_rule_can_pass_is_explored(picture, mission, view):
    played = play(drawn(picture, mission, view))
    assert (played.state.ending, played.learned) == ("won", [])


@pytest.mark.parametrize("picture", [">c~~~~~~~~.c", ">cX#. ..#.c", ">.... .###. .#c#. .###. c...."])
def test_all_is_not_reported_met_while_fog_may_hide_more(picture):
    assert play(drawn(picture, ALL_COINS)).decision.abstention == Abstention.BLOCKED


@pytest.mark.parametrize("mission", ["pick up all the balls", "pick up all the balls, then go to the key"])
def test_all_is_not_reported_met_across_lava_in_the_default_world(mission):
    wall = "#" * 17
    env = from_picture(f"{wall} #k>o.~~~~~~~~~.o# #....~~~~~~~~~..# {wall}")
    assert Episode(env, Agent(mission=mission)).last.abstention == Abstention.BLOCKED


def test_all_is_reported_met_in_a_room_that_has_been_seen_whole():
    env = from_picture("###### #>o..# #...o# ######")
    assert Episode(env, Agent(mission="pick up all the balls")).last.abstention == Abstention.GOAL_MET


# The pruned searches find no plan for it, and the complete one needs about 90,000 nodes in all.
HARD_PUZZLE = """
#########
# @.. ###
## #   ##
#    $  #
## $ $ ##
# #     #
## # .# #
#########
"""


def test_a_puzzle_is_searched_completely_before_any_crate_is_pushed_as_an_experiment():
    assert play(sokoban(HARD_PUZZLE)).state.ending == "won"


@pytest.mark.parametrize("budget", [2_500, 5_000])
def test_no_crate_is_pushed_in_place_of_a_search_that_ran_out_of_budget(budget):
    scenario = sokoban(HARD_PUZZLE)
    played = play(scenario, node_budget=budget)
    assert played.decision.abstention == Abstention.BUDGET_SPENT
    assert played.state.grid == scenario.start.grid


class Crumbling(Shock):
    """A floor tile turns into lava once the agent has left it."""

    def step(self, action):
        left = tuple(self.world.agent_pos)
        _, *rest = super().step(action)
        if tuple(self.world.agent_pos) != left and isinstance(self.world.grid.get(*left), Floor):
            self.world.grid.set(*left, Lava())
        return self.world.gen_obs(), *rest


CRUMBLING = World(rules=[{"on": "enter", "tile": "blue floor", "becomes": "lava"}])


def test_floor_that_turns_into_lava_does_not_teach_that_lava_is_safe():
    picture = "########## #GL.>ff.k# ###.####.# ###......# ##########"
    episode = Episode(Crumbling(from_picture(picture, legend={"f": "blue floor"})), Agent(world=CRUMBLING))
    assert episode.won and episode.agent.belief.ledger.rules == ()
    corridor = Crumbling(from_picture("####### #>ff.G# #######", legend={"f": "blue floor"}))
    assert learn(corridor, 3, world=CRUMBLING).declared.tiles == ()


def test_a_declared_stride_does_not_end_in_unseen_lava():
    env = LongStride(from_picture("####### #>..~G# #######", agent_view_size=3), cells=3)
    episode = Episode(env, Agent(world=World(rules=[{"on": "step", "stride": 3}])))
    assert not episode.steps[-1].terminated and episode.last.abstention == Abstention.BLOCKED


def test_a_stride_into_fog_is_taken_once_blind_choices_are_allowed():
    env = LongStride(from_picture("####### #>...G# #######", agent_view_size=3), cells=3)
    world = World(rules=[{"on": "step", "stride": 3}], risks={"blind-choice": False})
    assert Episode(env, Agent(world=world)).won
