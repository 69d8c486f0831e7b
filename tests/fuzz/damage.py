"""Small random damage to bytes, to the tokens of a text, and to the fields of an ONNX model."""

import re

import onnx

TOKEN = re.compile(r'"[^"\n]*"|[%#!@^]?[A-Za-z_][\w.]*|\d+|\s+|.')
ODD = [
    "0",
    "-1",
    "9" * 30,
    "1.0e999",
    "0x",
    '""',
    '"\\FF"',
    "é",
    "²",
    "\0",
    "?",
    "*",
    "none",
    "{-#",
]
INTEGERS = [*range(-3, 31), 64, 1000, 2**31 - 1, -(2**31), 2**40, 2**63 - 1, -(2**63)]
_ALIKE = (r"-?\d+", r"-?\d+", r"%\w+", r'".*"', r"x\w+", r"[A-Za-z_][\w.]*")
FLOATS = [0.0, -0.0, -1.0, 0.5, 1e30, float("inf"), float("nan")]


def damaged(pieces, spares, random):
    pieces = list(pieces)
    for _ in range(random.choice((1, 1, 2))):
        at = random.randrange(len(pieces))
        pieces[at : at + random.randrange(3)] = random.sample(spares, random.randrange(2))
    return pieces


class Texts:
    """Samples, whose tokens are also the spare parts."""

    def __init__(self, texts, odd=()):
        self.samples = [TOKEN.findall(text) for text in texts]
        self.spares = [*sorted({token for each in self.samples for token in each}), *ODD * 3, *odd]

    def damaged(self, random):
        return "".join(damaged(random.choice(self.samples), self.spares, random))

    def altered(self, random):
        """Swaps tokens for their like, so that the text mostly parses and its meaning breaks."""
        tokens = list(random.choice(self.samples))
        for _ in range(random.choice((1, 1, 2))):
            like = random.choice(_ALIKE)
            places = [at for at, token in enumerate(tokens) if re.fullmatch(like, token)]
            pool = random.choice((tokens, tokens, self.spares))
            if places and (others := [token for token in pool if re.fullmatch(like, token)]):
                tokens[random.choice(places)] = random.choice(others)
        return "".join(tokens)


def damaged_bytes(data, random):
    start = random.randrange(len(data))
    end, other = start + random.choice([0, 1, 1, 1, 4, 30]), random.randrange(len(data))
    middle = random.choice([b"", random.randbytes(1), data[other : other + end - start]])
    return data[:start] + middle + data[end:]


def messages_in(message):
    yield message
    for field, value in message.ListFields():
        if field.message_type:
            for item in value if field.is_repeated else [value]:
                yield from messages_in(item)


def damage_field(model, random):
    """Clears, copies or changes one field anywhere in the model."""
    messages = list(messages_in(model))
    message = random.choice(messages)
    present = [field for field, _ in message.ListFields()]
    field = random.choice(random.choice([present, present, None]) or message.DESCRIPTOR.fields)
    target = getattr(message, field.name)
    if random.random() < 0.15:
        message.ClearField(field.name)
    elif field.is_repeated and target and random.random() < 0.3:
        del target[random.randrange(len(target))]
    elif field.message_type:
        donors = [m for m in messages if m.DESCRIPTOR is field.message_type]
        data = random.choice(donors).SerializeToString() if donors else b""
        (target.add() if field.is_repeated else target).ParseFromString(data)
    else:
        value = _value(field, messages, random)
        if not field.is_repeated:
            setattr(message, field.name, value)
        elif target and random.random() < 0.7:
            target[random.randrange(len(target))] = value
        else:
            target.append(value)


def _value(field, messages, random):
    if field.enum_type:
        return random.choice(field.enum_type.values).number
    if field.name == "op_type":
        return random.choice(OP_TYPES)
    if field.type == field.TYPE_STRING:
        nodes = [m for m in messages if isinstance(m, onnx.NodeProto)]
        names = [name for node in nodes for name in (*node.input, *node.output)]
        return random.choice(["", "é\n", "axis", *names])
    if field.type == field.TYPE_BYTES:
        return random.randbytes(random.choice([0, 1, 4, 8, 16]))
    if field.type in (field.TYPE_FLOAT, field.TYPE_DOUBLE):
        return random.choice(FLOATS)
    number = random.choice(INTEGERS)
    if field.type == field.TYPE_INT32:
        return min(max(number, -(2**31)), 2**31 - 1)
    return abs(number) if field.type == field.TYPE_UINT64 else number


OP_TYPES = sorted({schema.name for schema in onnx.defs.get_all_schemas()})


def damaged_model(data, random):
    model = onnx.load_from_string(data)
    for _ in range(random.randint(1, 3)):
        damage_field(model, random)
    return model.SerializeToString()
