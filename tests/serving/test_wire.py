import filecmp
import subprocess

import numpy as np
import pytest

from fogplan_core import belief, goal, ledger, limits, observation, planning
from fogplan_core.errors import InvalidInput
from fogplan_core.ports import Verdict
from fogplan_core.wire.belief import decode_belief
from fogplan_core.wire.checking import decode_verdict, write_verdict
from fogplan_core.wire.checks import MAX_ITEM_BYTES
from fogplan_core.wire.planning import decode_decision, decode_request, write_response
from fogplan_core.world.actions import ACTION_NAMES
from fogplan_proto.v1 import belief_pb2, monitor_pb2, planner_pb2
from serving.support import ROOT, plan_request, traffic


def comparable(value):
    if isinstance(value, np.ndarray):
        return value.dtype, value.flags.carray, value.tolist()
    return [comparable(part) for part in value] if isinstance(value, tuple) else value


def test_generated_code_is_fresh(tmp_path):
    subprocess.run(["make", "-o", ".venv/installed", "proto", f"PROTO_OUT={tmp_path}"], cwd=ROOT, check=True)
    made = [path.relative_to(tmp_path) for path in tmp_path.rglob("*.py*")]
    assert len(made) == 20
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
            ledger.RuleKind,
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
        write_response(message, response)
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


def test_options_survive_the_wire():
    place = goal.Clause(
        goal.Verb.PLACE,
        goal.Description(goal.Noun.KEY, goal.Colour.RED, goal.Side.LEFT),
        goal.Description(),
        True,
    )
    rules = (ledger.Rule(ledger.RuleKind.KEY_OPENS, 1, 2),)
    options = planning.Options(
        goal.Goal.of(place).then(place), 7, rules, ((11, observation.Footing.DEADLY),), True, True
    )
    assert decode_request(plan_request(traffic().requests[0]._replace(options=options))).options == options


def test_a_verdict_survives_the_wire_even_when_it_empties_the_ledger():
    lost = next(r.belief for r in traffic().responses if r.belief.shelved)._replace(
        ledger=ledger.Ledger(slips=1)
    )
    for record in (ledger.Ledger(), ledger.Ledger(blind_run=ledger.BlindRun(1, -2, 3, 4, 5))):
        verdict, message = Verdict(lost.pose, 2, record, (), (0, 0), 0), monitor_pb2.Verdict()
        write_verdict(message, verdict, lost)
        assert decode_verdict(monitor_pb2.Verdict.FromString(message.SerializeToString()), lost) == verdict


@pytest.mark.parametrize(
    "fields",
    [
        {"x": 10**6},
        {"heading": 4},
        {"action": 7},
        {"shift": {}},
        {"ledger": {"rules": [{"kind": 4, "value": 9}]}},
    ],
)
def test_a_monitors_answer_is_not_trusted(fields):
    with pytest.raises(InvalidInput):
        decode_verdict(monitor_pb2.Verdict(**fields), traffic().responses[0].belief)


def test_the_largest_valid_request_is_within_the_size_limit():
    request, far = traffic().requests[1], -limits.MAX_COORDINATE
    side, rows = (limits.MAX_MAP_SIDE,) * 2, ((far,) * 4,) * limits.MAX_RECORDS
    chart = belief.Chart(np.zeros(side, np.uint8), np.zeros(side, np.int32), far, far, rows, rows)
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
