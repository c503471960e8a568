"""Draws doubt, gaps, contacts and picks along the bottom of the timeline."""

from typing import Any

import bpy

from ...core.errors import SolocapError
from .reporting import has_take, review_of

# Pixels. The strip's five rows take a share of the room between the ruler and the scroll bar.
_RULER, _BOTTOM, _ROWS = 24, 11, (3.0, 9.0)
_batch: dict[tuple[Any, ...], Any] = {}  # the last one made, by what it was made for


def draw() -> None:
    context = bpy.context
    if not context.scene.solocap.show_strip or not has_take(context):
        return
    import gpu
    from gpu_extras.batch import batch_for_shader

    from ..scene.stored import stamp_of
    from ..scene.strip import strip_triangles

    shader, review = gpu.shader.from_builtin("FLAT_COLOR"), review_of(context)
    try:
        placed = review.playing.offset, review.playing.scale, review.extent
        made_for = stamp_of(review.playing.action), placed, review.timing.times.tobytes()
    except SolocapError:
        return  # the panel says why
    if made_for not in _batch:
        corners, colours = strip_triangles(review)
        forget()
        _batch[made_for] = batch_for_shader(shader, "TRIS", {"pos": corners, "color": colours})

    left, right = (context.region.view2d.region_to_view(x, 0)[0] for x in (0, context.region.width))
    zoom, size = context.region.width / (right - left), context.preferences.system.ui_scale
    row = min(max((context.region.height / size - _RULER - _BOTTOM) / 7, _ROWS[0]), _ROWS[1])
    gpu.state.blend_set("ALPHA")
    with gpu.matrix.push_pop():
        gpu.matrix.translate((-left * zoom, _BOTTOM * size))
        gpu.matrix.scale((zoom, row * size))
        _batch[made_for].draw(shader)
    gpu.state.blend_set("NONE")


def forget() -> None:
    _batch.clear()
