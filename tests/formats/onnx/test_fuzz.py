"""A damaged model is optimized or refused. It never gives a traceback or half a file."""

import io
from contextlib import redirect_stderr

import onnx
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.formats.onnx.models import optimize, weighted
from tests.helpers import paths

CASES = sorted(paths.CASES.glob("*.onnxtxt"))
TEXTS = [case.read_text("utf-8") for case in CASES]
MODELS = [m.SerializeToString() for m in (weighted(), *map(onnx.parser.parse_model, TEXTS))]
INTEGERS = [*range(-3, 31), 64, 1000, 2**31 - 1, -(2**31), 2**40, 2**63 - 1, -(2**63)]
FLOATS = [0.0, -0.0, -1.0, 0.5, 1e30, float("inf"), float("nan")]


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


def check(data, path):
    path.write_bytes(data)
    output = path.with_name("out.onnx")
    output.unlink(missing_ok=True)
    with redirect_stderr(io.StringIO()) as errors:
        status = optimize(path, output)
    if status == 0:
        assert onnx.load(output).opset_import
    else:  # a crash, which the command reports too, names no file
        assert errors.getvalue().splitlines()[-1].startswith((str(path), str(output), "  "))
        assert not output.exists()


seeds = st.randoms(use_true_random=True)


@settings(max_examples=100)
@given(data=st.sampled_from(MODELS), random=seeds)
def test_damaged_bytes(data, random, tmp_path_factory):
    check(damaged_bytes(data, random), tmp_path_factory.getbasetemp() / "damaged.onnx")


@settings(max_examples=100)
@given(text=st.sampled_from(TEXTS), random=seeds)
def test_damaged_text(text, random, tmp_path_factory):
    check(damaged_bytes(text.encode(), random), tmp_path_factory.getbasetemp() / "damaged.onnxtxt")


@settings(max_examples=200)
@given(data=st.sampled_from(MODELS), random=seeds)
def test_damaged_fields(data, random, tmp_path_factory):
    check(damaged_model(data, random), tmp_path_factory.getbasetemp() / "damaged.onnx")
