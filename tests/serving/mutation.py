"""Seeded changes to protobuf messages. Most are small, so that they pass the checks and reach the kernels."""

import json
import re

from google.protobuf.descriptor import FieldDescriptor as Field

from fogplan_core.belief.records import State
from fogplan_core.wire.palette import tile_numbers
from fogplan_core.world.rows import Rule, Traits
from fogplan_core.world.tables import EVENT_NAMES
from fogplan_proto.v1 import belief_pb2, planner_pb2

TILES = tile_numbers(6)
EDGES = (
    0,
    1,
    2,
    3,
    4,
    7,
    8,
    63,
    64,
    127,
    255,
    256,
    2**15,
    2**19,
    2**20,
    2**31 - 3,
    2**31 - 2,
    2**31 - 1,
    2**32 - 1,
)
WORDS = [
    "go to",
    "open",
    "pick up",
    "put",
    "next to",
    "the",
    "a",
    "red",
    "key",
    "door",
    "box",
    "ball",
    "goal",
]
WORDS += ["then", "and", "after you", ",", "on your left", "it", "\0", "\N{ROBOT FACE}"]
CLASSES = [
    "anything",
    "object",
    "nothing",
    "empty",
    "wall",
    "door",
    "locked door",
    "open door",
    "same key",
    "key",
]
CLASSES += [
    "ball",
    "box",
    "goal",
    "lava",
    "lever",
    "type11",
    "type999",
    "colour6",
    "state2 type11",
    "same",
    "blue",
]
NAMES = ["", "agent", "unseen", "orange", "locked", "open", "state1", "state999", "colour300", *CLASSES]
HEADINGS = ["", "east", "south", "west", "north"]
# Bytes that hold a message.
NESTED = {"contexts": belief_pb2.Belief, "options": planner_pb2.Options}


def mutate(message, donor, random):
    """Changes one field, at any depth, in place. `donor` is another such message, to take parts from."""
    # The two forms are fuzzed apart, and a packed call with another layout is only told so.
    if "packed" in message.DESCRIPTOR.fields_by_name and message.HasField("packed"):
        message, donor = message.packed, donor.packed
    fields = [each for each in message.DESCRIPTOR.fields if each.name not in ("packed", "layout")]
    field = random.choices(fields, [_weight(message, field) for field in fields])[0]
    value, other, dice = getattr(message, field.name), getattr(donor, field.name), random.random()
    if dice < 0.03:
        message.ClearField(field.name)
    elif field.message_type and field.message_type.GetOptions().map_entry:
        value[random.choice(NAMES)] = _number(field.message_type.fields_by_name["value"], 11, 6, random)
    elif field.is_repeated and field.type in (Field.TYPE_BYTES, Field.TYPE_STRING):
        own, given = (
            each[0] if each else b"" if field.type == Field.TYPE_BYTES else "" for each in (value, other)
        )
        value[:1] = [given if dice < 0.15 else _item(field.name, own, given, random)]
    elif field.is_repeated and not field.message_type:
        at = random.randint(0, len(value))
        value[at : at + 1] = [_number(field, sum(value[at : at + 1]), random.choice(other or [0]), random)]
    elif field.is_repeated:
        if not value or dice < 0.3:
            added = value.add()
            if other or value:
                added.CopyFrom(random.choice([*other, *value]))
        item = random.choice(value)
        mutate(item, random.choice(other) if other else item, random)
    elif field.message_type:
        if dice < 0.15:
            value.CopyFrom(other)
        else:
            mutate(value, other, random)
    elif field.type == Field.TYPE_BYTES:
        setattr(message, field.name, other if dice < 0.2 else _bytes(field.name, value, random))
    elif field.type == Field.TYPE_STRING:
        setattr(message, field.name, other if dice < 0.3 else _text(field.name, value, random))
    elif field.type == Field.TYPE_BOOL:
        setattr(message, field.name, not value)
    else:
        setattr(message, field.name, _number(field, value, other, random))


def _weight(message, field):
    if field.name in ("states", "contexts", "world", "learned", "ledger"):
        return 16 if message.DESCRIPTOR.name != "Belief" or field.name == "ledger" else 2
    return 4 if field.message_type or field.type == Field.TYPE_BYTES else 1


def _item(name, value, other, random):
    if name in NESTED:
        message, donor = (NESTED[name].FromString(each) for each in (value, other))
        mutate(message, donor, random)
        return message.SerializeToString()
    return _text(name, value, random) if isinstance(value, str) else _bytes(name, value, random)


def _text(name, value, random):
    if name == "world":
        return _world(value, random)
    if name == "learned":
        return _learned(value, random)
    if name.startswith("mission"):
        return " ".join(random.choices(WORDS, k=random.randrange(9)))
    return random.choice(NAMES)


def _row(kind, random):
    """Fields of a Rule or of Traits, with values that are mostly of the right type."""
    choices = {
        "on": EVENT_NAMES,
        "ends": ["won", "lost"] if kind is Rule else [True],
        **dict.fromkeys(("side", "carries", "drifts"), HEADINGS),
        **dict.fromkeys(("at", "linked", "offset"), ([0, 0], [4, 0], [-1, 2], [255, -255])),
        **dict.fromkeys(("count", "stride", "adds", "cost", "tries"), (1, 2, 4, 100, -1)),
    }
    row = {}
    for name in (*kind._fields[: 1 + (kind is Rule)], *random.sample(kind._fields, random.randint(1, 2))):
        is_class = name == "tile" or kind._field_defaults.get(name) == ""
        row[name] = random.choice(choices.get(name) or (CLASSES if is_class else (True, True, False)))
    if {"every", "turns_into", "linked"} & row.keys():
        row = {"every": random.choice(CLASSES), "turns_into": random.choice(CLASSES)} | row
    return row


def _world(text, random):
    dice = random.random()
    if dice < 0.5:
        return (
            text
            + "\n[[rules]]\n"
            + "".join(f"{k} = {json.dumps(v)}\n" for k, v in _row(Rule, random).items())
        )
    if dice < 0.75:
        row = _row(Traits, random)
        return (
            text
            + f'\n[tiles."{row.pop("tile")}"]\n'
            + "".join(f"{k} = {json.dumps(v)}\n" for k, v in row.items())
        )
    if dice < 0.8:
        return 'base = "xland"'
    if dice < 0.9:
        actions = random.sample(
            ["left", "right", "forward", "pickup", "drop", "toggle", *HEADINGS[1:]], random.randint(1, 9)
        )
        return f"actions = {json.dumps(actions)}\n{text}"
    return re.sub(r"\d+", lambda found: str(random.choice((found[0], random.randrange(13)))), text)


def _example(random):
    """An example with one cause, whose parts need not fit each other."""
    kinds = "key", "ball", "door", "floor", "goal", "empty", ""
    tile, other = (
        {"kind": kind, "colour": "red" * (kind not in kinds[-2:])} for kind in random.choices(kinds, k=2)
    )
    on = random.choice(
        ("enter", "bump", "lift", "toggle", "drop", "near", "meet", "step", "turn", "move", "tick", "")
    )
    effects = {
        "becomes": "ball",
        "hand": "nothing",
        "turns_into": "wall",
        "beside_becomes": "key",
        "ends": "won",
    }
    effects |= {
        "pushes": True,
        "stride": 2,
        "offset": [1, 0],
        "walkable": True,
        "tries": 3,
        "moves": True,
        "": None,
    }
    key = random.choice(list(effects))
    aspect = {"stride": "motion", "offset": "motion", "": "becomes"}.get(key, key)
    cause = {"event": {"on": on, "tile": tile, "beside": other}, "aspect": aspect, "target": other}
    return {
        "causes": [cause | {"effects": [{"key": key, "value": effects[key]}]}],
        "times": random.choice(EDGES),
    }


def _learned(text, random):
    try:
        learned = json.loads(text)
    except ValueError:
        learned = {}
    key, dice = random.choice(("model", "model", "lore")), random.random()
    model = learned.setdefault(key, {})
    if dice < 0.4:
        learned.setdefault("rules", []).append(_row(random.choice((Rule, Traits)), random))
    elif dice < 0.8:
        old = [_row(Rule, random), random.randint(-1, 4), 0, dice < 0.6]
        model.setdefault("examples", []).append(old if key == "lore" else _example(random))
    else:
        model |= random.choice(
            (
                {"goal": _text("mission", "", random)},
                {
                    "actions": random.choices(
                        ["left", "forward", "toggle", "nothing", "east"], k=random.randrange(9)
                    )
                },
                {"confusions": [[random.randrange(32), random.randrange(11), random.choice(EDGES)]]},
                {
                    "action_counts": [
                        [random.randrange(32), random.sample(HEADINGS, 2), True, random.choice(EDGES)]
                    ]
                },
                {"support": [{"contradicted": random.choice(EDGES)}]},
            )
        )
    return json.dumps(learned)


def _number(field, value, other, random):
    edge = random.choice(EDGES) * random.choice((1, 1, -1))
    number = random.choice(
        (other, value + random.randint(-3, 3), random.randrange(13), random.choice(TILES), edge)
    )
    low, high = (0, 2**32 - 1) if field.type == Field.TYPE_UINT32 else (-(2**31), 2**31 - 1)
    return min(max(number, low), high)


def _bytes(name, value, random):
    data = bytearray(value)
    if name == "actions" or not data:
        return bytes(random.choices(range(7), k=random.randrange(6)))
    if random.random() < 0.05:
        return bytes(data[: random.randrange(len(data))])
    if name in ("states", "rows") and len(data) >= 4 and random.random() < 0.7:
        word = random.randrange(min(len(data), State.size()) // 4) * 4
        old = int.from_bytes(data[word : word + 4], "little", signed=True)
        new = random.choice(
            (old + random.randint(-3, 3), old ^ 1 << random.randrange(12), random.choice(EDGES), -1)
        )
        data[word : word + 4] = (new % 2**32).to_bytes(4, "little")
        return bytes(data)
    seen = [i for i, byte in enumerate(data) if byte] or [0]
    for _ in range(random.choice((1, 2, 5, 30))):
        if random.random() < 0.02:
            data[random.randrange(len(data))] = random.randrange(256)
        elif name in ("tiles", "own_tiles") or (name in ("states", "cells") and random.random() < 0.6):
            data[random.choice(seen[len(seen) // 2 :] if name == "states" else seen)] = random.choice(TILES)
        elif name in ("image", "cells"):
            cell = random.randrange(len(data)) // 3 * 3
            data[cell : cell + 3] = random.randrange(13), random.randrange(8), random.randrange(3)
        else:
            word = random.randrange(len(data)) // 4 * 4
            data[word : word + 4] = random.randint(-1, 3).to_bytes(4, "little", signed=True)
    return bytes(data)
