"""Runs one of the detector's models through LiteRT."""

from collections.abc import Sequence
from threading import Lock

import numpy as np

from ....core.geometry.arrays import FloatArray
from ...system.libraries import STDERR, explaining_imports, require_runtime, silenced
from .weights import read_model

require_runtime()
with explaining_imports():
    from ai_edge_litert import schema_py_generated as schema
    from ai_edge_litert.interpreter import Interpreter

_LOADING = Lock()  # neither a download nor the silencing of a stream may overlap another
_INPUTS, _OUTPUTS, _OPERATORS = 6, 8, 10  # their places in a subgraph's table of fields


class Model:
    """A network that takes one image.

    Given the names of tensors, it is only the part that computes `outputs` from the `source`.
    """

    def __init__(
        self, name: str, threads: int = 1, outputs: Sequence[str] = (), source: str | None = None
    ) -> None:
        with _LOADING, silenced(STDERR):
            model = part_of(read_model(name), source, outputs) if outputs else read_model(name)
            self._interpreter = Interpreter(model_content=model, num_threads=threads)
            self._interpreter.allocate_tensors()
        self._input = self._interpreter.get_input_details()[0]["index"]
        self._outputs = [output["index"] for output in self._interpreter.get_output_details()]

    def __call__(self, image: FloatArray) -> list[FloatArray]:
        self._interpreter.set_tensor(self._input, image[None])
        self._interpreter.invoke()
        return [self._interpreter.get_tensor(index)[0] for index in self._outputs]


def part_of(model: bytes, source: str | None, wanted: Sequence[str]) -> bytes:
    """The model from one tensor to others. Three vectors of its flat buffer shrink in place."""
    data = bytearray(model)
    graph = schema.Model.GetRootAs(data).Subgraphs(0)
    names = [graph.Tensors(index).Name().decode() for index in range(graph.TensorsLength())]
    first = names.index(source) if source else graph.Inputs(0)
    outputs = [names.index(name) for name in wanted]
    needed, kept = set(outputs), []
    for index in reversed(range(graph.OperatorsLength())):
        operator = graph.Operators(index)
        if not needed.isdisjoint(operator.OutputsAsNumpy().tolist()):
            needed.update(set(operator.InputsAsNumpy().tolist()) - {first})
            kept.append(operator._tab.Pos)

    fields = (_INPUTS, _OUTPUTS, _OPERATORS)
    starts = [graph._tab.Vector(graph._tab.Offset(field)) for field in fields]
    offsets = np.array(kept[::-1]) - starts[-1] - 4 * np.arange(len(kept))  # each from its place
    for start, items in zip(starts, ([first], outputs, offsets.tolist())):
        vector = np.array([len(items), *items], "<i4").tobytes()
        data[start - 4 : start - 4 + len(vector)] = vector
    return bytes(data)
