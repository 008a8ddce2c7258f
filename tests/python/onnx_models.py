"""Small ONNX models, written in ONNX's text form."""

import onnx
import onnx.parser


def model_of(graph, **weights):
    model = onnx.parser.parse_model(f'<ir_version: 10, opset_import: ["": 21]> g {graph}')
    model.graph.initializer.extend(
        onnx.numpy_helper.from_array(values, name) for name, values in weights.items()
    )
    return model


def bytes_of(graph, **weights):
    return model_of(graph, **weights).SerializeToString()
