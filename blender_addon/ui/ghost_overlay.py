"""Draws the candidates around the rig, each with a handle that picks it."""

from typing import TYPE_CHECKING, Any

import bpy

from ...core.errors import SolocapError
from .properties import limb_index
from .reporting import has_take, review_of

if TYPE_CHECKING:
    from ..scene.reviewing import Review

_COLOUR_SETS = (
    13,
    1,
    2,
    9,
    3,
    7,
    4,
    6,
    5,
    8,
    11,
    12,
    14,
    15,
)  # of the theme's bones, one a candidate
_WIDTH, _OPACITY = 2.5, 0.75
_drawn: dict[int, Any] = {}  # the ghosts of the last redraw, which their handles follow


def icon_of(candidate: int) -> str:
    return f"COLORSET_{_COLOUR_SETS[candidate]:02}_VEC"


def _colour(context: bpy.types.Context, candidate: int) -> tuple[float, ...]:
    return tuple(context.preferences.themes[0].bone_color_sets[_COLOUR_SETS[candidate] - 1].select)


def shows_candidates(context: bpy.types.Context, review: "Review") -> bool:
    """Where nothing is in doubt or picked, the candidates show only if they are asked for."""
    limb = limb_index(context.scene.solocap.limb)
    _, state = review.state_at(context.scene.frame_current, limb)
    return state in ("doubtful", "picked") or context.scene.solocap.show_candidates


def current_ghosts(context: bpy.types.Context) -> dict[int, Any]:
    """None while the animation plays: they would only flicker."""
    fields, frame = context.scene.solocap, context.scene.frame_current
    moving = context.screen.is_animation_playing and not context.screen.is_scrubbing
    if not fields.show_ghosts or moving or not has_take(context):
        return {}
    from ..scene.ghosts import ghosts, offer_at

    try:
        review = review_of(context)
        return (
            ghosts(review, offer_at(review, frame, limb_index(fields.limb)))
            if review.covers(frame) and shows_candidates(context, review)
            else {}
        )
    except SolocapError:
        return {}  # the panel says why


def beside_the_tab(context: bpy.types.Context) -> bool:
    """Whether the Solocap tab is open. Overlays keep out of the way of other work."""
    space = context.space_data
    tabs = (region.active_panel_category for region in context.area.regions if region.type == "UI")
    return space.overlay.show_overlays and space.show_region_ui and "Solocap" in tabs


def draw() -> None:
    context = bpy.context
    _drawn.clear()
    _drawn.update(current_ghosts(context) if beside_the_tab(context) else {})
    for candidate, (ends, _) in _drawn.items():
        draw_lines(context, ends.tolist(), (*_colour(context, candidate), _OPACITY))


def draw_lines(context: bpy.types.Context, ends: list[Any], colour: tuple[float, ...]) -> None:
    """Draws a line in the viewport between each pair of points."""
    import gpu
    from gpu_extras.batch import batch_for_shader

    shader = gpu.shader.from_builtin("POLYLINE_UNIFORM_COLOR")
    gpu.state.blend_set("ALPHA")
    shader.uniform_float("viewportSize", gpu.state.viewport_get()[2:])
    shader.uniform_float("lineWidth", _WIDTH * context.preferences.system.ui_scale)
    shader.uniform_float("color", colour)
    batch_for_shader(shader, "LINES", {"pos": ends}).draw(shader)
    gpu.state.blend_set("NONE")


class SOLOCAP_GGT_ghosts(bpy.types.GizmoGroup):
    bl_label = "Solocap Candidates"
    bl_space_type = "VIEW_3D"
    bl_region_type = "WINDOW"
    bl_options = {"3D", "PERSISTENT"}

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        return context.scene.solocap.show_ghosts and has_take(context) and beside_the_tab(context)

    def setup(self, context: bpy.types.Context) -> None:
        self.handles = [self.gizmos.new("GIZMO_GT_move_3d") for _ in _COLOUR_SETS]
        for candidate, handle in enumerate(self.handles):
            handle.target_set_operator("solocap.pick").candidate = candidate
            handle.draw_options, handle.scale_basis = {"FILL", "FILL_SELECT", "ALIGN_VIEW"}, 0.075
            handle.color, handle.color_highlight = _colour(context, candidate), (1, 1, 1)
            handle.alpha = handle.alpha_highlight = 1

    def draw_prepare(self, context: bpy.types.Context) -> None:
        from mathutils import Matrix

        for candidate, handle in enumerate(self.handles):
            handle.hide = candidate not in _drawn
            if candidate in _drawn:
                handle.matrix_basis = Matrix.Translation(_drawn[candidate][1])
