"""The detector's landmark model in PyTorch, for many images at once.

It reads the very model file that the product uses, and decodes its outputs in the same way.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import torch
from ai_edge_litert import schema_py_generated as schema
from torch import Tensor
from torch.nn import functional

from solocap.blender_addon.footage.detectors import blazepose
from solocap.blender_addon.footage.detectors.model import part_of
from solocap.blender_addon.footage.detectors.weights import LANDMARK_MODEL, read_model
from solocap.core.evidence.keypoints import KEYPOINTS

SIDE, _HEAT_SIDE = 256, 64
_REACH, _SURE = 3, 0.5  # cells of heat around a point, and the peak that draws it all the way
_Operator = schema.BuiltinOperator


class BatchDetector:
    def __init__(self, device: torch.device) -> None:
        self._type = torch.float16 if device.type == "cuda" else torch.float32
        data = part_of(read_model(LANDMARK_MODEL), None, blazepose.OUTPUTS)
        model = schema.ModelT.InitFromPackedBuf(data, 0)
        graph = model.subgraphs[0]
        self._input, self._outputs = int(graph.inputs[0]), graph.outputs.tolist()
        self._layers: list[tuple[Callable[..., Tensor], list[int], int]] = []
        constants: dict[int, Any] = {}
        for operator in graph.operators:
            code = model.operatorCodes[operator.opcodeIndex]
            kind = max(code.builtinCode, code.deprecatedBuiltinCode)
            inputs, output = operator.inputs.tolist(), int(operator.outputs[0])
            first, last = graph.tensors[inputs[0]], graph.tensors[inputs[-1]]
            stored = model.buffers[last.buffer].data
            if kind == _Operator.DEQUANTIZE:
                weights = torch.from_numpy(stored.view("<f2").reshape(first.shape).copy())
                constants[output] = weights.to(device, self._type)
                continue
            if kind == _Operator.PAD:
                constants[inputs[1]] = stored.view("<i4")[[4, 5, 2, 3]].tolist()
            sides = int(first.shape[1]), int(graph.tensors[output].shape[1])
            layer = _layer(kind, operator.builtinOptions, [*map(constants.get, inputs[1:])], *sides)
            self._layers.append((layer, inputs[: 2 if kind == _Operator.ADD else 1], output))
        channels = np.array([blazepose.LANDMARKS, blazepose.LANDMARKS[KEYPOINTS.opposite]])
        self._channels = torch.from_numpy(channels).to(device)

    def network(self, images: Tensor) -> list[Tensor]:
        """The model's outputs for images (n, 3, SIDE, SIDE) in 0..1."""
        values = {self._input: images.to(self._type, memory_format=torch.channels_last)}
        for layer, inputs, output in self._layers:
            values[output] = layer(*[values[each] for each in inputs])
        return [values[each] for each in self._outputs]

    def decode(self, outputs: list[Tensor], mirrored: bool) -> tuple[Tensor, Tensor, Tensor]:
        """Points (n, KEYPOINTS, 6), the landmarks (n, 2, 2) that frame the body, and presence.

        A point is its position in the image from -1 to 1, its heat-map score, and its hints.
        """
        landmarks, presence, logits, metric = outputs
        channels = self._channels[int(mirrored)]
        landmarks = landmarks.float().unflatten(1, (-1, 5))
        points = landmarks[:, channels]
        scale = SIDE / _HEAT_SIDE
        around = torch.arange(-_REACH, _REACH + 1, device=points.device)
        cells = (points[..., :2] / scale).round().long()[..., None] + around
        inside, cells = (cells >= 0) & (cells < _HEAT_SIDE), cells.clamp(0, _HEAT_SIDE - 1)
        images = torch.arange(len(points), device=points.device)[:, None, None, None]
        heat = logits[images, channels[:, None, None], cells[:, :, 1, :, None], cells[:, :, :1]]
        heat = heat.float().sigmoid() * (inside[:, :, 1, :, None] & inside[:, :, :1]) + 1e-6
        sums = torch.stack([heat.sum(2), heat.sum(3)], 2)
        centres = scale * (sums * cells).sum(-1) / sums.sum(-1)
        peaks = heat.amax((2, 3))[..., None]
        positions = torch.lerp(points[..., :2], centres, (peaks / _SURE).clamp(0, 1))
        depths = metric.float().unflatten(1, (-1, 3))[:, channels, 2:]
        hints = [points[..., 3:4].sigmoid(), points[..., 2:3] / SIDE, depths]
        points = torch.cat([positions * 2 / SIDE - 1, peaks, *hints], -1)
        return points, landmarks[:, 33:35, :2] * 2 / SIDE - 1, presence[:, 0].float()


def _layer(
    kind: int, options: Any, constants: list[Any], side: int, new_side: int
) -> Callable[..., Tensor]:
    """One operator of the model, on square images with their channels first."""
    clipped = getattr(options, "fusedActivationFunction", 0) == schema.ActivationFunctionType.RELU6
    activate: Callable[[Tensor], Tensor] = functional.relu6 if clipped else lambda x: x
    if kind in (_Operator.CONV_2D, _Operator.DEPTHWISE_CONV_2D):
        dense = kind == _Operator.CONV_2D
        kernel = constants[0].permute((0, 3, 1, 2) if dense else (3, 0, 1, 2))
        kernel = kernel.contiguous(memory_format=torch.channels_last)
        bias, stride, groups = constants[1], int(options.strideW), 1 if dense else len(kernel)
        padding = max((new_side - 1) * stride + kernel.shape[-1] - side, 0)

        def convolve(x: Tensor) -> Tensor:
            x = functional.pad(x, (0, 1, 0, 1)) if padding % 2 else x
            return activate(functional.conv2d(x, kernel, bias, stride, padding // 2, 1, groups))

        return convolve
    layers: dict[int, Callable[..., Tensor]] = {
        _Operator.ADD: lambda x, y: activate(x + y),
        _Operator.PAD: lambda x: functional.pad(x, constants[0]),
        _Operator.MAX_POOL_2D: partial(functional.max_pool2d, kernel_size=2),
        _Operator.RESIZE_BILINEAR: partial(functional.interpolate, size=new_side, mode="bilinear"),
        _Operator.RESHAPE: lambda x: x.flatten(1),
        _Operator.LOGISTIC: torch.sigmoid,
    }
    return layers[kind]
