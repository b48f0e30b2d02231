"""Seeded changes to protobuf messages. Most are small, so that they pass the checks and reach the kernels."""

from google.protobuf.descriptor import FieldDescriptor as Field

from fogplan_core.wire.palette import tile_numbers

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


def mutate(message, donor, random):
    """Changes one field, at any depth, in place. `donor` is another such message, to take parts from."""
    fields = list(message.DESCRIPTOR.fields)
    field = random.choices(
        fields, [4 if f.message_type or f.type == Field.TYPE_BYTES else 1 for f in fields]
    )[0]
    value, other, dice = getattr(message, field.name), getattr(donor, field.name), random.random()
    if dice < 0.03:
        message.ClearField(field.name)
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
        setattr(
            message,
            field.name,
            other if dice < 0.6 else " ".join(random.choices(WORDS, k=random.randrange(9))),
        )
    elif field.type == Field.TYPE_BOOL:
        setattr(message, field.name, not value)
    else:
        setattr(message, field.name, _number(field, value, other, random))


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
    seen = [i for i, byte in enumerate(data) if byte] or [0]
    for _ in range(random.choice((1, 2, 5, 30))):
        if random.random() < 0.02:
            data[random.randrange(len(data))] = random.randrange(256)
        elif name == "tiles":
            data[random.choice(seen)] = random.choice(TILES)
        elif name == "image":
            cell = random.randrange(len(data)) // 3 * 3
            data[cell : cell + 3] = random.randrange(12), random.randrange(6), random.randrange(3)
        else:
            word = random.randrange(len(data)) // 4 * 4
            data[word : word + 4] = random.randint(-1, 3).to_bytes(4, "little", signed=True)
    return bytes(data)
