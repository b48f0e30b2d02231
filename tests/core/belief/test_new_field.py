"""Follows "Adding a field to the belief" in CONTRIBUTING.md, in a copy of the source."""

import os
import re
import shutil
import subprocess
import sys

import pytest
from google.protobuf.descriptor_pb2 import FieldDescriptorProto as Field
from google.protobuf.descriptor_pb2 import FileDescriptorProto

from fogplan_proto.v1 import belief_pb2
from manual import ROOT

ALARM = "class Alarm(NamedTuple):\n    cell: Count\n    left: Annotated[int, Bounds(1, 9)]\n\n\n"
USE = """
import pytest

from fogplan import Agent, InvalidInput, load_belief, save_belief
from fogplan_core.belief.value import Alarm
from fogplan_core.engine.batch import Batch
from fogplan_core.engine.storage import checkpoint
from fogplan_core.options import Options
from fogplan_lab.scenario import Scenario

env, agent = Scenario("MiniGrid-Empty-8x8-v0").make(), Agent("frontier")
action = agent.act(env.reset(seed=0)[0]).action
assert (agent.belief.charge, agent.belief.alarms) == (12, ())

# It survives a file and a step.
save_belief(agent.belief._replace(charge=99, alarms=(Alarm(5, 2), Alarm(6, 9))), "saved")
agent.belief = load_belief("saved")
agent.act(env.step(action)[0])
belief = agent.belief
assert (belief.step, belief.charge, belief.alarms) == (1, 99, ((5, 2), (6, 9)))

# Kernels see it by name, and a failed step restores it.
batch = Batch(1)
batch.put(0, belief, Options())
slot, contexts = batch.slots[0], batch.compiled_contexts
assert (slot.now.state.charge, slot.now.state.alarms_count, slot.now.alarms[1].left) == (99, 2, 9)
batch.begin_step()
checkpoint(slot)
batch.enter(0, 1)
slot.now.state.charge, slot.now.alarms[1].left, slot.lists_differ = 3, 4, True
assert (batch.belief(0).charge, batch.belief(0).alarms[1].left) == (3, 4)
batch.undo_step(contexts)
assert (batch.belief(0).charge, batch.belief(0).alarms) == (99, belief.alarms)

# Both the proto's checks and the kernels' refuse what is out of bounds.
for name, value in (("charge", 101), ("alarms", (Alarm(5, 0),))):
    with pytest.raises(InvalidInput, match=f"belief.{name}: "):
        agent.belief = belief._replace(**{name: value})
    with pytest.raises(InvalidInput):
        batch.put(0, belief._replace(**{name: value}), Options())
print("checked")
"""


@pytest.fixture
def source(tmp_path):
    """A copy of core and the protos, with the two declarations that the manual shows."""
    for package in ("core/fogplan_core", "proto/fogplan_proto"):
        shutil.copytree(
            ROOT / package, tmp_path / package.split("/")[1], ignore=shutil.ignore_patterns("__pycache__")
        )
    declarations = re.findall(r"^   ((?:charge|alarms): .*\n)", (ROOT / "CONTRIBUTING.md").read_text(), re.M)
    assert len(declarations) == 2
    value = tmp_path / "fogplan_core/belief/value.py"
    text = value.read_text().replace("class Belief(", ALARM + "class Belief(")
    value.write_text(text.replace("    palette:", "    ".join(["", *declarations, "palette:"])))
    return tmp_path


def add_proto_fields(source):
    """What `make proto` would do, without the need for protoc."""
    file = FileDescriptorProto.FromString(belief_pb2.DESCRIPTOR.serialized_pb)
    alarm = file.message_type.add(name="Alarm")
    for number, name in enumerate(("cell", "left"), 1):
        alarm.field.add(name=name, number=number, type=Field.TYPE_UINT32)
    (belief,) = (message for message in file.message_type if message.name == "Belief")
    belief.field.add(name="charge", number=1000, type=Field.TYPE_UINT32)
    belief.field.add(name="alarms", number=1001, label=Field.LABEL_REPEATED, type_name=".fogplan.v1.Alarm")
    module, serialised = source / "fogplan_proto/v1/belief_pb2.py", file.SerializeToString()
    module.write_text(
        re.sub(r"(?<=AddSerializedFile\().*(?=\))", lambda _: repr(serialised), module.read_text())
    )


def run(source, program):
    # Uncompiled, the kernels are the same code, and the copy needs no compilation of its own.
    variables = os.environ | {"NUMBA_DISABLE_JIT": "1", "PYTHONPATH": str(source)}
    return subprocess.run(
        [sys.executable, "-c", program], cwd=source, env=variables, capture_output=True, text=True
    )


def test_one_declaration_and_one_proto_field_are_enough(source):
    add_proto_fields(source)
    done = run(source, USE)
    assert done.stdout == "checked\n", done.stderr


def test_a_field_that_the_proto_lacks_fails_at_import(source):
    assert "fogplan.v1.Belief needs a field charge" in run(source, "import fogplan_core.wire.belief").stderr
