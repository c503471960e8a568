"""Runs one of the detector's models through LiteRT."""

import numpy as np

from ....core.geometry.arrays import FloatArray
from ...system.libraries import STDERR, explaining_imports, require_runtime, silenced
from .weights import read_model

require_runtime()
with explaining_imports():
    from ai_edge_litert import schema_py_generated as schema
    from ai_edge_litert.interpreter import Interpreter

_OUTPUTS, _OPERATORS = 8, 10  # their places in a subgraph's table of fields


class Model:
    """A network that takes one image. The work for an `unused_output` is left out."""

    def __init__(self, name: str, threads: int = 1, unused_output: int | None = None) -> None:
        model = read_model(name)
        if unused_output is not None:
            model = _without_output(model, unused_output)
        self._interpreter = Interpreter(model_content=model, num_threads=threads)
        with silenced(STDERR):
            self._interpreter.allocate_tensors()
        self._input = self._interpreter.get_input_details()[0]["index"]
        self._outputs = [output["index"] for output in self._interpreter.get_output_details()]

    def __call__(self, image: FloatArray) -> list[FloatArray]:
        self._interpreter.set_tensor(self._input, image[None])
        self._interpreter.invoke()
        return [self._interpreter.get_tensor(index)[0] for index in self._outputs]


def _without_output(model: bytes, unused: int) -> bytes:
    """The model without one output. Two vectors of its flat buffer are shortened in place."""
    data = bytearray(model)
    graph = schema.Model.GetRootAs(data).Subgraphs(0)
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
