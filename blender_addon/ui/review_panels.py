"""The Review panel, with its fixes and choices, and the Finish panel."""

from contextlib import suppress
from heapq import nsmallest
from typing import TYPE_CHECKING

import bpy

from ...core.errors import SolocapError
from .ensemble import partners
from .ghost_overlay import icon_of, shows_candidates
from .properties import LIMBS, limb_index
from .reporting import has_take, review_of, sentence, why_no_take
from .sidebar import Sidebar, note

if TYPE_CHECKING:
    from ...core.take.edits import Edit
    from ..scene.reviewing import Review

_STATES = {
    "doubtful": ("is doubtful", "ERROR"),
    "unseen": ("was not seen", "HIDE_ON"),
    "picked": ("is as you picked it", "CHECKMARK"),
    "pinned": ("is as you pinned it", "PINNED"),
    "sure": ("raises no doubt", "CHECKMARK"),
}
_MOST_LISTED = 8  # choices, the nearest to the current frame


def _limb_label(review: "Review", limb: int | None) -> str:
    own = review.take_limb(limb)
    return list(LIMBS.values())[0 if own is None else own + 1].capitalize()


def _edit_icon(edit: "Edit") -> str:
    from ...core.take.edits import Adjustment, Contact, Pick, Pin, Touch

    if isinstance(edit, Pin | Adjustment):
        return "PINNED" if isinstance(edit, Pin) else "MODIFIER"
    if isinstance(edit, Pick):
        return "POSE_HLT" if edit.pose else "CHECKMARK"
    if isinstance(edit, Touch):
        return "LINKED" if edit.part else "UNLINKED"
    if isinstance(edit, Contact):
        return "SNAP_ON" if edit.planted else "SNAP_OFF"
    return "IPO_EASE_IN_OUT"


def _draw_range(layout: bpy.types.UILayout, context: bpy.types.Context) -> None:
    row = layout.row(align=True)
    row.prop(context.scene.solocap, "range_first")
    row.prop(context.scene.solocap, "range_last")


class SOLOCAP_PT_review(Sidebar, bpy.types.Panel):
    bl_label = "Review"

    def draw_header_preset(self, context: bpy.types.Context) -> None:
        row = self.layout.row(align=True)
        row.prop(context.scene.solocap, "show_ghosts", text="", icon="GHOST_ENABLED")
        row.prop(context.scene.solocap, "show_handles", text="", icon="GIZMO")
        row.prop(context.scene.solocap, "show_strip", text="", icon="TIME")
        row.operator("solocap.show_footage", text="", icon="VIEW_CAMERA")
        row.separator()

    def draw(self, context: bpy.types.Context) -> None:
        if not has_take(context):
            note(self.layout, context, why_no_take(context))
            return
        try:
            self._draw_take(context, review_of(context))
        except SolocapError as error:
            note(self.layout, context, sentence(error), "ERROR")

    def _draw_take(self, context: bpy.types.Context, review: "Review") -> None:
        from ..scene.pins import shortfall_of

        fields, layout, frame = context.scene.solocap, self.layout, context.scene.frame_current
        if poor := review.survey.shortfall:
            note(
                layout.box(),
                context,
                f"{sentence(poor.finding)}. {sentence(poor.advice)}.",
                "ERROR",
            )
        if rate := review.changed_scene_rate(context.scene):
            text = f"The scene is now at {rate:.5g} fps. Re-solve to keep the footage's timing."
            note(layout.box(), context, text)
        count = len(review.stretches())
        row = layout.row(align=True)
        row.operator("solocap.jump_to_doubt", text="", icon="PREV_KEYFRAME").step = -1
        text = f"{count} Doubtful Moment{'s' * (count > 1)}" if count else "Nothing in Doubt"
        row.operator("solocap.jump_to_doubt", text=text).step = 0
        row.operator("solocap.jump_to_doubt", text="", icon="NEXT_KEYFRAME").step = 1
        if not review.covers(frame):
            note(layout, context, "This frame is outside the take")
            return
        limb, state = review.state_at(frame, limb_index(fields.limb))
        words, icon = _STATES[state]
        layout.label(
            text=f"{_limb_label(review, limb) if limb is not None else 'The body'} {words}",
            icon=icon,
        )
        for edit in review.picks_at(frame)[:1]:
            if short := shortfall_of(review, edit):
                note(layout, context, f"The body falls {short} short of this pin", "ERROR")
        row = layout.row(align=True)
        row.operator("solocap.pin_pose", icon="PINNED")
        row.operator("solocap.apply_to_similar", text="To Similar", icon="DUPLICATE")
        if state not in ("doubtful", "picked"):
            icon = "DOWNARROW_HLT" if fields.show_candidates else "RIGHTARROW"
            layout.prop(fields, "show_candidates", icon=icon, emboss=False)
        if shows_candidates(context, review):
            self._draw_candidates(context, review)

    def _draw_candidates(self, context: bpy.types.Context, review: "Review") -> None:
        from ..scene.ghosts import offer_at

        fields, column = context.scene.solocap, self.layout.column(align=True)
        column.prop(fields, "limb", text="")
        column.row(align=True).prop(fields, "scope", expand=True)
        if fields.scope == "range":
            _draw_range(column, context)
        offer = offer_at(review, context.scene.frame_current, limb_index(fields.limb))
        column = self.layout.column(align=True)
        for number, text in enumerate(offer.descriptions(review.record.keying.mirror)):
            button = column.operator(
                "solocap.pick",
                text=text.capitalize(),
                icon=icon_of(number),
                depress=number == offer.current,
            )
            button.candidate = number
        self.layout.operator("solocap.search", icon="VIEWZOOM")


class _UnderReview(Sidebar):
    bl_parent_id = "SOLOCAP_PT_review"

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        try:
            return has_take(context) and review_of(context).take is not None
        except SolocapError:
            return False


class SOLOCAP_PT_mend(_UnderReview, bpy.types.Panel):
    bl_label = "Mend a Limb"
    bl_options = {"DEFAULT_CLOSED"}

    def draw(self, context: bpy.types.Context) -> None:
        self.layout.prop(context.scene.solocap, "limb", text="")
        if context.scene.solocap.limb == "BODY":
            note(self.layout, context, "Choose one limb to mend")
        _draw_range(self.layout, context)
        column = self.layout.column(align=True)
        row = column.row(align=True)
        for way in ("PLANT", "FREE"):
            row.operator("solocap.mend", text=way.title()).way = way
        if context.scene.solocap.limb.endswith("ARM"):
            row = column.row(align=True)
            row.operator_menu_enum("solocap.mend", "part", text="Touch").way = "TOUCH"
            row.operator("solocap.mend", text="Release").way = "RELEASE"
        column.operator("solocap.mend", text="Interpolate").way = "INTERPOLATE"


class SOLOCAP_PT_choices(_UnderReview, bpy.types.Panel):
    bl_label = "Picks and Pins"

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        return super().poll(context) and bool(review_of(context).take.performance.edits)

    def draw_header_preset(self, context: bpy.types.Context) -> None:
        self.layout.operator("solocap.clear", text="", icon="TRASH", emboss=False).index = -1

    def draw(self, context: bpy.types.Context) -> None:
        from ..scene.pins import shortfall_of

        review, column = review_of(context), self.layout.column(align=True)
        edits, timeline = review.take.performance.edits, review.take.timeline
        now = timeline.seconds(review.solver_frame(context.scene.frame_current))
        near = nsmallest(_MOST_LISTED, range(len(edits)), lambda i: abs(edits[i].start - now))
        for index in sorted(near, key=lambda index: edits[index].start):
            edit, row = edits[index], column.row(align=True)
            first, last = review.edit_frames(edit)
            label = f"{first:.0f} to {last:.0f}: {_limb_label(review, edit.limb_index)}"
            label += f", {short} short" if (short := shortfall_of(review, edit)) else ""
            row.label(text=label, icon=_edit_icon(edit))
            row.operator("solocap.clear", text="", icon="X", emboss=False).index = index
        if len(edits) > len(near):
            column.label(text=f"and {len(edits) - len(near)} further away")


class SOLOCAP_PT_finish(Sidebar, bpy.types.Panel):
    bl_label = "Finish"

    def draw(self, context: bpy.types.Context) -> None:
        row = self.layout.row(align=True)
        row.operator("solocap.adjust", text="Adjust…")
        row.operator("solocap.resolve", text="Re-solve…")
        self.layout.operator("solocap.add_view", text="Add View…", icon="CAMERA_DATA")
        with suppress(SolocapError):  # the Review panel says what is wrong
            if has_take(context) and partners(context, review_of(context)):
                self.layout.operator("solocap.swap_identities", icon="UV_SYNC_SELECT")
        self.layout.operator("solocap.finalize")
        row = self.layout.row()
        row.scale_y = 1.4
        row.operator("solocap.export", text="Export…", icon="EXPORT")
        row.operator("solocap.character_file", text="", icon="OUTLINER_OB_ARMATURE")


CLASSES = (SOLOCAP_PT_review, SOLOCAP_PT_mend, SOLOCAP_PT_choices, SOLOCAP_PT_finish)
