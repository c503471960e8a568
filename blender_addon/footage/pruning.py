"""Takes the work for an unused output out of a LiteRT model."""

import numpy as np
from ai_edge_litert.schema_py_generated import Model

_OUTPUTS, _OPERATORS = 8, 10  # their places in a subgraph's table of fields


def without_output(model: bytes, unused: int) -> bytes:
    """The flat buffer is edited in place: two of its vectors get shorter."""
    data = bytearray(model)
    graph = Model.GetRootAs(data).Subgraphs(0)
    outputs = np.delete(graph.OutputsAsNumpy(), unused)
    needed, kept = set(outputs.tolist()), []
    for index in reversed(range(graph.OperatorsLength())):
        operator = graph.Operators(index)
        if not needed.isdisjoint(operator.OutputsAsNumpy().tolist()):
            needed.update(operator.InputsAsNumpy().tolist())
            kept.append(operator._tab.Pos)

    starts = [graph._tab.Vector(graph._tab.Offset(field)) for field in (_OUTPUTS, _OPERATORS)]
    offsets = np.array(kept[::-1]) - starts[1] - 4 * np.arange(len(kept))  # each from its own place
    for start, items in zip(starts, (outputs, offsets)):
        vector = np.array([len(items), *items], "<i4").tobytes()
        data[start - 4 : start - 4 + len(vector)] = vector
    return bytes(data)
