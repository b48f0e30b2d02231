"""Puzzles that nothing scripts: each solution has to come out of the search."""

import pytest

from fogplan import Agent
from fogplan_core.planning import Abstention
from fogplan_lab.worlds import from_picture
from playing import DONE, DROP, FORWARD, LEFT, PICKUP, TOGGLE, Episode, make

GOAL = "get to the green goal square"
LEGEND = {
    "R": "locked red door",
    "r": "red key",
    "x": "grey box with yellow key",
    "y": "purple box with yellow key",
    "g": "green ball",
}
PUZZLES = {
    "a key in a box": (GOAL, "####### #>.x#G# #...L.# #######"),
    "a chain of locks": (GOAL, "######### #>.L.R.G# #k.#r#..# #########"),
    "a blocker before a lock": (GOAL, "####### #...#G# #>.oL.# #k..#.# #######"),
    "a blocker deep in a corridor": (GOAL, "########### #k..####### #>.....oLG# #...####### ###########"),
    "a key behind a blocker that is a key": (GOAL, "####### #...#G# #>..L.# #r##### #k##### #######"),
    "a target hemmed in": ("pick up the green ball", "####### #>....# #..o..# #.ogo.# #..o..# #######"),
    "no free cell beside": ("put the key next to the green ball", "###### #>.k.# #o...# #go..# ######"),
    "a drop that must not wall off the way back": (
        "pick up the green ball, then go to the box",
        "######### #b.###### #>k...Lg# #..###### #########",
    ),
    "a key that is tool and payload": ("put the key next to the ball", "####### #>.#..# #k.L.o# #######"),
    "two of a kind side by side": ("put a ball next to a ball", "####### #>...o# #o....# #######"),
    "a door that is open already": ("open the door", "###### #>./.# ######"),
    "a way round lava": (GOAL, "####### #>~..G# #.~.~~# #...### #######"),
    "a goal square that must not be stepped on": ("pick up the ball", "###### #>G.o# #....# ######"),
    "a spare box that holds the key": (
        "open the door, then pick up a purple box",
        "###### #>yL.# #b.### ######",
    ),
}


def world(mission, picture, **settings):
    return from_picture(picture, mission, LEGEND, **settings)


@pytest.mark.parametrize("view", [3, 7])
@pytest.mark.parametrize("name", PUZZLES)
def test_a_puzzle_is_solved(name, view):
    episode = Episode(world(*PUZZLES[name], agent_view_size=view))
    assert episode.won, episode.last.reason
    assert not episode.divergences


def test_what_is_held_at_the_start_must_be_picked_up_anew():
    episode = Episode(world("pick up the red key", "###### #....# #>...# #....# ######", carrying="red key"))
    assert episode.won
    assert episode.actions == [DROP, PICKUP]


def test_starting_face_to_face_takes_one_action():
    assert Episode(world("go to the ball", "#### #>o# ####")).actions == [DONE]


@pytest.mark.parametrize("mission", ["go to the ball and go to the key", "go to the key and go to the ball"])
def test_and_is_taken_in_the_cheaper_order(mission):
    episode = Episode(world(mission, "######### #..k...o# #>......# #########"))
    assert episode.won
    assert episode.actions[:3] == [FORWARD, FORWARD, LEFT], "the key is nearer"


def test_an_object_seen_during_one_clause_needs_no_search_in_the_next():
    episode = Episode(world("go to the key, then go to the ball", "######### #.o.....# #>.....k# #########"))
    assert episode.won
    assert not any(decision.ranker for decision in episode.decisions)


def test_a_side_follows_its_object_wherever_it_is_carried():
    mission = "put the ball on your left next to the key, then pick up the ball on your right"
    assert Episode(world(mission, "####### #.o...# #>....# #...ok# #.....# #######")).won


def test_a_box_is_opened_before_a_stranger_is_lifted_where_that_may_be_fatal():
    episode = Episode(world("pick up the green ball", "###### #>o..# #.b.g# ######"))
    assert episode.won
    assert (episode.actions.count(TOGGLE), episode.actions.count(PICKUP)) == (1, 1)


@pytest.mark.parametrize("seed", [36, 52])
def test_pickup_dist_debug_is_won_where_a_box_must_go(seed):
    assert Episode(make("BabyAI-PickupDistDebug-v0"), seed=seed).won


def test_the_only_box_that_the_goal_wants_is_never_opened():
    episode = Episode(world("open the door, then pick up the box", "###### #>bL.# #..### ######"))
    assert episode.last.abstention == Abstention.UNSOLVABLE
    assert TOGGLE not in episode.actions


@pytest.mark.parametrize(
    ("mission", "picture", "cause"),
    [
        (GOAL, "###### #>.LG# #r.### ######", "the yellow door at (2, 0) stays locked"),
        (GOAL, "###### #>.~G# ######", "no way to reach the green goal"),
        ("pick up the red ball", "##### #>.o# #####", "no red ball was found"),
    ],
)
def test_with_nothing_left_to_try_it_abstains_and_says_why(mission, picture, cause):
    episode = Episode(world(mission, picture))
    assert episode.last.abstention == Abstention.UNSOLVABLE
    assert cause in episode.last.reason
    assert episode.last.nodes == 0, "the same dead end is not searched twice"


def test_a_ball_at_rest_that_leaves_a_small_view_on_every_turn_is_not_waited_for():
    picture = "######### #.......# #.......# #>..o...# #.......# #......G# #########"
    episode = Episode(world(GOAL, picture, agent_view_size=3), Agent())
    assert episode.won
