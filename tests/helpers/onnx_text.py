"""Small ONNX models, written in a line or two."""

import onnx.parser


def text(signature, body, constants="", *, opset=18, more=""):
    header = f'<ir_version: 10, opset_import: ["" : {opset}, "vendor" : 1]>'
    return f"{header}\ng {signature} {constants and f'<{constants}>'} {{ {body} }}\n{more}"


def parsed(*parts, **options):
    return onnx.parser.parse_model(text(*parts, **options))


def saved(path, *parts, **options):
    onnx.save(parsed(*parts, **options), path)
    return str(path)
