"""Worlds as a caller sends them that has only the protos."""

import grpc
import pytest
from minigrid.core.constants import COLOR_TO_IDX, OBJECT_TO_IDX
from minigrid.core.world_object import WorldObj

from fogplan import Agent, World
from fogplan_proto.v1 import planner_pb2 as pb
from playing import Episode, make

HOT = 'tiles = { "red floor" = { deadly = true } }'
REEDS = "tiles = { reeds = { walkable = true } }"


class Reeds(WorldObj):
    def can_overlap(self):
        return True


def request_for(observation, belief=None, **options):
    image, (width, height, _) = observation["image"], observation["image"].shape
    rest = {key: observation[key] for key in ("direction", "mission")}
    seen = pb.Observation(image=image.tobytes(), width=width, height=height, **rest)
    return pb.PlanRequest(observation=seen, belief=belief, options=pb.Options(**options))


@pytest.mark.parametrize(("first", "second"), [(HOT, ""), ("", HOT)])
def test_a_belief_is_refused_under_options_with_another_world(planner, first, second):
    env = make("MiniGrid-DoorKey-8x8-v0")
    answer = planner.Plan(request_for(env.reset(seed=0)[0], world=first))
    observation = env.step(answer.action)[0]
    with pytest.raises(grpc.RpcError) as refusal:
        planner.Plan(request_for(observation, answer.belief, world=second))
    assert refusal.value.code() == grpc.StatusCode.INVALID_ARGUMENT
    assert refusal.value.details().startswith("belief.world: ")
    assert planner.Plan(request_for(observation, answer.belief, world=first.upper())).belief.step == 1


def test_a_file_that_uses_registered_names_plays_as_it_does_locally(planner, monkeypatch):
    monkeypatch.setitem(OBJECT_TO_IDX, "reeds", 77)
    env = make("MiniGrid-LavaGapS7-v0").unwrapped
    env.obstacle_type, place = lambda: Reeds("reeds", "green"), env._gen_grid

    def without_the_gap(width, height):
        place(width, height)
        env.grid.set(*env.gap_pos, env.obstacle_type())

    env._gen_grid = without_the_gap
    local = Episode(env, Agent("frontier", world=World.parse(REEDS)))
    assert local.won
    as_written = {"world": REEDS, "type_names": OBJECT_TO_IDX, "colour_names": COLOR_TO_IDX}
    for options in (as_written, {"world": str(World.parse(REEDS))}):
        (observation, _), belief = env.reset(seed=0), None
        for action in local.actions:
            answer = planner.Plan(request_for(observation, belief, **options))
            assert answer.action == action
            observation, belief = env.step(action)[0], answer.belief
    with pytest.raises(grpc.RpcError, match=r"options\.type_names"):
        planner.Plan(request_for(observation, world=REEDS))


def test_rules_of_a_common_kind_are_carried_over_by_options_rules(planner):
    env, belief = make("MiniGrid-DoorKey-8x8-v0", "long-stride"), None
    first = observation = env.reset(seed=0)[0]
    while not (belief and belief.ledger.rules):
        answer = planner.Plan(request_for(observation, belief))
        belief, (observation, _, *ended, _) = answer.belief, env.step(answer.action)
        assert not any(ended)
    carried = planner.Plan(request_for(first, rules=belief.ledger.rules)).belief.ledger
    assert carried.rules == belief.ledger.rules and '"stride"' in carried.learned
