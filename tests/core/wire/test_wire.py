import filecmp
import subprocess

import numpy as np
import pytest

from fogplan import World
from fogplan_core import belief, goal, limits, observation, planning
from fogplan_core.belief import ledger
from fogplan_core.belief.examples import ActionCount, Cause, Effect, Event, Example
from fogplan_core.belief.parts import Creature, EntityPosition, PendingTimer, TriedEvent
from fogplan_core.errors import InvalidInput
from fogplan_core.options import Lessons, Options
from fogplan_core.ports import Verdict
from fogplan_core.wire.belief import decode_belief, write_belief
from fogplan_core.wire.learned import MAX_LEARNED_BYTES, encode_learned
from fogplan_core.wire.monitoring import decode_verdict, write_verdict
from fogplan_core.wire.planning import decode_decision, decode_request, write_response
from fogplan_core.wire.sized_cache import SizedCache
from fogplan_core.wire.validation import MAX_ITEM_BYTES
from fogplan_core.world.actions import ACTION_NAMES
from fogplan_core.world.rows import Rule, Traits
from fogplan_core.world.tiles import Tile
from fogplan_monitor.learn.online.evidence import with_examples
from fogplan_proto.v1 import belief_pb2, monitor_pb2, planner_pb2
from serving.support import ROOT, plan_request, traffic


def comparable(value):
    if isinstance(value, np.ndarray):
        return value.dtype, value.tolist()
    return [comparable(part) for part in value] if isinstance(value, tuple) else value


@pytest.mark.slow
def test_generated_code_is_fresh(tmp_path):
    subprocess.run(["make", "-o", ".venv/installed", "proto", f"PROTO_OUT={tmp_path}"], cwd=ROOT, check=True)
    made = [path.relative_to(tmp_path) for path in tmp_path.rglob("*.py*")]
    assert len(made) == 28
    assert filecmp.cmpfiles(tmp_path, ROOT / "proto", made, shallow=False)[1:] == ([], [])


@pytest.mark.parametrize(
    "kind",
    [
        *(
            belief.Purpose,
            goal.Verb,
            goal.Noun,
            goal.Colour,
            goal.Side,
            ledger.DivergenceKind,
        ),
        *(observation.Footing, planning.ReplanCause, planning.Abstention),
    ],
)
def test_each_enum_has_the_same_members_on_the_wire(kind):
    wire = getattr(belief_pb2, kind.__name__, None) or getattr(planner_pb2, kind.__name__)
    for member in kind:
        assert wire.Name(member).endswith((member.name, "UNSPECIFIED") if member == 0 else member.name)
    assert {*wire.values()} - {0} == {*kind} - {0}


def test_actions_have_minigrids_numbers():
    from minigrid.core.actions import Actions

    assert belief_pb2.Action.items() == [(f"ACTION_{a.name.upper()}", a.value) for a in Actions]
    assert tuple(action.name for action in Actions) == ACTION_NAMES


def test_real_traffic_survives_the_wire():
    for request, response in zip(traffic().requests, traffic().responses, strict=True):
        assert comparable(decode_request(plan_request(request)))[1:] == comparable(request)[1:]
        message = planner_pb2.PlanResponse()
        write_response(message, response, planner_pb2.PlanRequest(with_intent=True))
        assert decode_decision(message) == response.decision
        assert comparable(decode_belief(message.belief)) == comparable(response.belief)
    beliefs = [response.belief for response in traffic().responses]
    for part in (
        lambda b: b.shelved,
        lambda b: b.chart.moved,
        lambda b: b.chart.tried_keys,
        lambda b: b.ledger.trials,
        lambda b: b.ledger.rules,
        lambda b: b.ledger.slips,
    ):
        assert any(map(part, beliefs))


WORLD = World(types={"lever": 11}, colours={"orange": 6})
LEVER = goal.Description("lever", "orange", nearest=True, by=goal.Description(unlike=goal.Colour.RED))
GOAL = goal.Goal.of(
    goal.Clause(goal.Verb.TOGGLE, LEVER, count=goal.ALL),
    goal.Clause(goal.Verb.HOLD, goal.Description(room="orange", unlike="orange"), instead=True),
).without(goal.Clause(goal.Verb.REACH, goal.Description(goal.Noun.FLOOR)))
RULE = Rule("toggle", "lever", every="locked door", linked=(1, -2), turns_into="open door")
JUMP = Cause(Event("enter", Tile("lever", "red"), side="north"), "motion", (Effect("offset", (1, -2)),))
LEARNED = ledger.Ledger(
    rules=(RULE, Traits("lever", walkable=False)),
    model=ledger.LearnedModel(
        support=(ledger.Support(), ledger.Support(5, 2)),
        actions=("north", "toggle"),
        action_counts=(ActionCount(31, ("forward", "north"), True, 2),),
        goal="toggle the lever",
        noisy=True,
        examples=(Example((JUMP,), ("done",), 3),),
    ),
)
PALETTE = (Tile("lever", "orange", "state2"), Tile("type12", "colour9"))


def test_options_survive_the_wire():
    lessons = Lessons(LEARNED, PALETTE, (TriedEvent(3, 104, 8, 5, -1),))
    options = Options(GOAL, 7, lessons, WORLD, True, True, True, True)
    assert all(value != usual for value, usual in zip(options, Options(), strict=True))
    assert decode_request(plan_request(traffic().requests[0]._replace(options=options))).options == options


def test_every_part_of_a_belief_survives_the_wire():
    chart = belief.BeliefMap.blank()._replace(
        moved=((0, 0, 1, 2),), tried_keys=((0, 0, 3, 4),), handled=((0, 0),)
    )
    chart.tiles[1, 1] = 105
    full = belief.Belief(
        chart=chart,
        pose=belief.Pose(0, 0, 1),
        hand=104,
        hand_origin=(1, 2),
        step=9,
        start_heading=2,
        sight=5,
        sight_ahead=2,
        mission="pull",
        goal=GOAL,
        progress=3,
        episode_flags=4095,
        changed_at=4,
        stale_before=5,
        destroyed=105,
        plan=belief.Plan(b"\12\2", belief.Subgoal(belief.Purpose.USE, 104, 1, 2), belief.Pose(1, 2, 3), 4, 2),
        ledger=LEARNED._replace(trials=(ledger.Trial(1, 2, 5, 104, 1, 0),), relocking=((1, 1),), rounds=2),
        shelved=chart,
        referent=(3, 4),
        done_count=1,
        boundary=belief.Boundary.MAYBE,
        watchdog=belief.WatchdogState(1, 2, 3, (4,), (5, 6, 3), True),
        clause_progress=9,
        hand_handled=True,
        counter=3,
        tests=(TriedEvent(3, 104, 8, 5, 2),),
        tested=1,
        counter_values=(3,),
        paid=5,
        entities=(EntityPosition(0, 0, 48, 1, 2, 500, True),),
        timers=(PendingTimer(2, 0, 0, 0, 0, 8, 16),),
        creatures=(Creature(0, 0, 48, 8, 2, 3, 1, 4),),
        commitment=2,
        delay=3,
        map_key=7,
        has_remark=True,
        palette=PALETTE,
        world=WORLD,
    )
    assert all(a != b for a, b in zip(comparable(full), comparable(belief.Belief()), strict=True))
    message = belief_pb2.Belief()
    write_belief(message, full)
    assert comparable(decode_belief(message)) == comparable(full)
    assert (message.format, message.hand, message.plan.subgoal.purpose) == (3, 104, belief.Purpose.USE)
    assert not (message.own_hand or message.more_signs or message.chart.own_tiles)

    old = as_format_2(message)
    assert comparable(decode_belief(old)) == comparable(full)
    assert old == as_format_2(message), "decoding changed the caller's message"


def as_format_2(message):
    """The message as 0.2.0 wrote it: a stock value in each field, and the true one in the field beside it."""
    old, wall = belief_pb2.Belief.FromString(message.SerializeToString()), 21
    old.format, (old.more_signs, old.signs) = 2, divmod(message.signs, 512)
    old.own_hand, old.own_destroyed, old.hand, old.destroyed = old.hand, old.destroyed, wall, wall
    subgoal, (trial,) = old.plan.subgoal, old.ledger.trials
    subgoal.own_tile, subgoal.tile, trial.own_hand, trial.hand = subgoal.tile, wall, trial.hand, wall
    subgoal.own_purpose, subgoal.purpose = subgoal.purpose, belief.Purpose.OPEN
    for chart in (old.chart, old.shelved):
        chart.own_tiles, chart.tiles = chart.tiles, chart.tiles.replace(bytes([105]), bytes([wall]))
    return old


def test_a_full_ledger_is_within_its_size_limit():
    rule = Rule("meet", "state12 purple pyramid", beside="state12 yellow pyramid", side="north")
    rule = rule._replace(
        becomes=rule.tile, beside_becomes=rule.beside, every=rule.tile, turns_into=rule.beside
    )
    tiles = [
        Tile("pyramid", colour, f"state{state}") for colour in ("purple", "yellow") for state in range(1, 40)
    ]
    causes = [
        Cause(
            Event("meet", tile, beside=other, side="north"), "becomes", (Effect("becomes", str(tile)),), other
        )
        for tile in tiles
        for other in tiles
    ]
    examples = with_examples(
        (), (Example(tuple(causes[index : index + 1 + index % 20])) for index in range(2000))
    )
    counts = (ActionCount(31, ("forward", "north", "toggle"), True, 1 << 20),) * limits.MAX_EXAMPLES
    model = ledger.LearnedModel(action_counts=counts, examples=examples)
    assert 50 < len(examples) <= limits.MAX_EXAMPLES
    assert (
        len(encode_learned(ledger.Ledger(rules=(rule,) * limits.MAX_RULES, model=model))) < MAX_LEARNED_BYTES
    )


def test_a_cache_keeps_what_is_in_use_and_forgets_the_rest():
    decoded = []
    recall = SizedCache(lambda data: decoded.append(data[0]) or len(data))
    for number in range(1, 100):
        assert recall(b"\0") + recall(bytes([number]) * 500_000) == 500_001
    recall(b"\1" * 500_000)
    assert decoded == [*range(100), 1]


def test_a_verdict_survives_the_wire_even_when_it_empties_the_ledger():
    lost = next(r.belief for r in traffic().responses if r.belief.shelved)._replace(
        ledger=ledger.Ledger(slips=1)
    )
    for record in (ledger.Ledger(), ledger.Ledger(blind_run=ledger.BlindRun(1, -2, 3, 4, 5))):
        verdict, message = Verdict(lost.pose, 2, record, (), (0, 0), 0, 40, 24), monitor_pb2.Verdict()
        write_verdict(message, verdict, lost)
        assert decode_verdict(monitor_pb2.Verdict.FromString(message.SerializeToString()), lost) == verdict


@pytest.mark.parametrize(
    "fields",
    [
        {"x": 10**6},
        {"heading": 4},
        {"action": 11},
        {"shift": {}},
        {"ground": 104},
        {"hand": 0},
        {"ledger": {"rules": [{"kind": 4, "value": 9}]}},
    ],
)
def test_a_monitors_answer_is_not_trusted(fields):
    with pytest.raises(InvalidInput):
        decode_verdict(monitor_pb2.Verdict(**fields), traffic().responses[0].belief)


def test_the_largest_valid_request_is_within_the_size_limit():
    request, far = traffic().requests[1], -limits.MAX_COORDINATE
    side, rows = (limits.MAX_MAP_SIDE,) * 2, ((far,) * 4,) * limits.MAX_RECORDS
    chart = belief.BeliefMap(np.zeros(side, np.uint8), np.zeros(side, np.int32), far, far, rows, rows)
    trials = (ledger.Trial(far, far, 5, 40, limits.MAX_STEP, limits.MAX_STEP),) * limits.MAX_RECORDS
    largest = request.belief._replace(
        chart=chart,
        shelved=chart,
        ledger=ledger.Ledger(trials),
        plan=belief.Plan(bytes(limits.MAX_PLAN_LENGTH)),
    )
    image = np.zeros((limits.MAX_VIEW_SIDE, limits.MAX_VIEW_SIDE, 3), np.uint8)
    message = plan_request(
        request._replace(belief=largest, observation=request.observation._replace(image=image))
    )
    assert message.ByteSize() < MAX_ITEM_BYTES - 50_000
