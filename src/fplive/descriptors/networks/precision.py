"""Makes a quantised ONNX graph multiply in float32.

Rounding a layer's input to 8 bits magnifies the slightest difference in arithmetic, so its results
would depend on the runtime's version and on the processor.
"""

from functools import cache
from importlib import import_module
from typing import Any

QUANTISE = "DynamicQuantizeLinear"
FLOAT_PRODUCTS = {"MatMulInteger": "MatMul", "ConvInteger": "Conv"}
TO_FLOAT = {"name": "to", "type": 2, "i": 1}  # an attribute of type INT, whose value is FLOAT
# The fields of onnx.proto that are needed, since scoring has no `onnx`. Protobuf keeps the others.
SCHEMA = """
name: "fplive/onnx.proto"
message_type {
  name: "Model"
  field { name: "graph" number: 7 type_name: "Graph" }
}
message_type {
  name: "Graph"
  field { name: "node" number: 1 type_name: "Node" label: LABEL_REPEATED }
  field { name: "value_info" number: 13 type: TYPE_BYTES label: LABEL_REPEATED }
}
message_type {
  name: "Node"
  field { name: "input" number: 1 type: TYPE_STRING label: LABEL_REPEATED }
  field { name: "output" number: 2 type: TYPE_STRING label: LABEL_REPEATED }
  field { name: "op_type" number: 4 type: TYPE_STRING }
  field { name: "attribute" number: 5 type_name: "Attribute" label: LABEL_REPEATED }
}
message_type {
  name: "Attribute"
  field { name: "name" number: 1 type: TYPE_STRING }
  field { name: "i" number: 3 type: TYPE_INT64 }
  field { name: "type" number: 20 type: TYPE_INT32 }
}
"""


def with_float_products(content: bytes) -> bytes:
    """The graph, with each product of dynamic quantisation taken of the unrounded values."""
    if QUANTISE.encode() not in content:
        return content
    model = _model_class().FromString(content)
    graph, nodes = model.graph, list(model.graph.node)
    quantisers = {node.output[0]: node for node in nodes if node.op_type == QUANTISE}
    uncast = {name for node in nodes if node.op_type != "Cast" for name in node.input}
    rewritten = type(graph)()

    def added(operator: str, *inputs: str) -> str:
        output = f"fplive/float/{len(rewritten.node)}"
        attributes = [TO_FLOAT] if operator == "Cast" else []
        rewritten.node.add(op_type=operator, input=inputs, output=[output], attribute=attributes)
        return output

    def as_floats(name: str, zero_point: str = "") -> str:
        """In steps of its scale, by which the graph goes on to multiply the product."""
        if quantiser := quantisers.get(name):
            return added("Div", quantiser.input[0], quantiser.output[1])
        floats = added("Cast", name)
        return added("Sub", floats, added("Cast", zero_point)) if zero_point else floats

    for node in nodes:
        if node.op_type in FLOAT_PRODUCTS and node.output[0] not in uncast:
            # Its inputs are the two factors, and then their zero points, if they have any.
            node.input[:] = [as_floats(*node.input[factor::2]) for factor in range(2)]
            node.op_type = FLOAT_PRODUCTS[node.op_type]
        rewritten.node.append(node)
    del graph.node[:], graph.value_info[:]  # those declare the products to be integers
    graph.node.extend(rewritten.node)
    return bytes(model.SerializeToString())


@cache
def _model_class() -> Any:
    # By name, so that the executable packs protobuf only for a bundle that has a network.
    descriptors, factory, text = (
        import_module(f"google.protobuf.{name}")
        for name in ("descriptor_pb2", "message_factory", "text_format")
    )
    return factory.GetMessages([text.Parse(SCHEMA, descriptors.FileDescriptorProto())])["Model"]
