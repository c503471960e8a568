"""The operators that review a take."""

import bpy
from bpy.props import EnumProperty, IntProperty

from ...core.errors import NothingChanged, SolocapError
from .fields import choice
from .properties import LIMBS, SCOPES, limb_field, limb_index
from .reporting import OnTake, review_of


def _range(context: bpy.types.Context) -> tuple[int, int]:
    return context.scene.solocap.range_first, context.scene.solocap.range_last


def _pick(context: bpy.types.Context, candidate: int, limb: str, scope: str) -> str:
    frame = context.scene.frame_current
    reach = {"spread": None, "frame": (frame, frame), "range": _range(context)}[scope]
    return review_of(context).pick(frame, candidate, limb_index(limb), reach)


class SOLOCAP_OT_pick(OnTake, bpy.types.Operator):
    """Use this candidate on the current frame. Keys that you edited stay as they are"""

    bl_idname = "solocap.pick"
    bl_label = "Pick Candidate"

    candidate: IntProperty(name="Candidate", description="Counted from 0", min=0)
    limb: limb_field()
    scope: choice("Scope", "Where the pick holds", SCOPES, "spread")

    def perform(self, context: bpy.types.Context) -> None:
        """What the call does not say is as the sidebar has it."""
        limb, scope = (
            getattr(self if self.properties.is_property_set(name) else context.scene.solocap, name)
            for name in ("limb", "scope")
        )
        self.tell(_pick(context, self.candidate, limb, scope))


class SOLOCAP_OT_step_candidate(OnTake, bpy.types.Operator):
    """Pick the next or the previous candidate"""

    bl_idname = "solocap.step_candidate"
    bl_label = "Step Through Candidates"

    step: IntProperty(default=1)

    def perform(self, context: bpy.types.Context) -> None:
        from ..scene.ghosts import offer_at

        fields = context.scene.solocap
        offer = offer_at(review_of(context), context.scene.frame_current, limb_index(fields.limb))
        candidate = ((offer.current or 0) + self.step) % len(offer.poses)
        self.tell(_pick(context, candidate, fields.limb, fields.scope))


class SOLOCAP_OT_jump_to_doubt(OnTake, bpy.types.Operator):
    bl_idname = "solocap.jump_to_doubt"
    bl_label = "Jump to Doubtful Frame"
    bl_options = set()

    step: IntProperty(description="1 is the next, -1 the previous and 0 the worst", default=1)

    @classmethod
    def description(
        cls, context: bpy.types.Context, properties: bpy.types.OperatorProperties
    ) -> str:
        which = "next" if properties.step > 0 else "previous" if properties.step else "worst"
        return f"Go to the {which} doubtful moment, select its limb, and make it the range"

    def perform(self, context: bpy.types.Context) -> None:
        scene, review, fields = context.scene, review_of(context), context.scene.solocap
        moments = sorted(
            (
                round(float(review.scene_frames(s.worst))),
                review.take_limb(s.limb),
                s.total,
                s.first,
                s.last,
            )
            for s in review.stretches()
        )
        if not moments:
            raise NothingChanged("nothing is left in doubt")
        # Two limbs can be in doubt on one frame, and each is a stop of its own.
        limb = limb_index(fields.limb)
        now = scene.frame_current, self.step * len(LIMBS) if limb is None else limb
        if self.step > 0:
            moment = next((each for each in moments if each[:2] > now), moments[0])
        elif self.step:
            moment = next((each for each in reversed(moments) if each[:2] < now), moments[-1])
        else:
            moment = max(moments, key=lambda each: each[2])
        frame, limb, _, *ends = moment
        fields.range_first, fields.range_last = sorted(map(round, review.scene_frames(ends)))
        fields.limb = list(LIMBS)[1:][limb or 0]
        scene.frame_set(frame)


class SOLOCAP_OT_search(OnTake, bpy.types.Operator):
    """Search for other poses, on this frame or on the range's most doubtful ones"""

    bl_idname = "solocap.search"
    bl_label = "Search Harder"

    def perform(self, context: bpy.types.Context) -> None:
        ranged = context.scene.solocap.scope == "range"
        frames = _range(context) if ranged else [context.scene.frame_current] * 2
        self.tell(review_of(context).search(*frames))


class SOLOCAP_OT_mend(OnTake, bpy.types.Operator):
    bl_idname = "solocap.mend"
    bl_label = "Mend Limb"

    WAYS = {
        "PLANT": "Hold this foot or hand still over the range",
        "FREE": "Let this foot or hand move over the range",
        "INTERPOLATE": "Move this limb evenly from its pose before the range to its pose after",
        "TOUCH": "Have this hand touch the body or the other hand over the range",
        "RELEASE": "Let this hand go of what it touches over the range",
    }
    PARTS = {
        "nearest": "Whatever the hand is nearest to",
        "hand": "The other hand",
        "head": "The head",
        "trunk": "The chest, the belly or a hip",
        "thigh": "The nearer thigh or knee",
    }
    part: choice("Part", "What the hand touches", PARTS, "nearest")
    way: EnumProperty(items=[(key, key.title(), meaning) for key, meaning in WAYS.items()])

    @classmethod
    def description(
        cls, context: bpy.types.Context, properties: bpy.types.OperatorProperties
    ) -> str:
        return cls.WAYS[properties.way]

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        if context.scene.solocap.limb == "BODY":
            cls.poll_message_set("Choose one limb first")
            return False
        return super().poll(context)

    def perform(self, context: bpy.types.Context) -> None:
        review, limb = review_of(context), limb_index(context.scene.solocap.limb) or 0
        if self.way == "INTERPOLATE":
            self.tell(review.interpolate(*_range(context), limb))
        elif self.way in ("TOUCH", "RELEASE"):
            part = self.part.removeprefix("nearest") if self.way == "TOUCH" else None
            self.tell(review.set_touch(*_range(context), limb, part))
        elif self.way == "PLANT" and not review.take.settings.foot_lock:
            raise SolocapError("this take has Foot Lock off; turn it on under Re-solve")
        else:
            self.tell(review.set_contact(*_range(context), limb, self.way == "PLANT"))


class SOLOCAP_OT_clear(OnTake, bpy.types.Operator):
    """Take back this choice, or all of them"""

    bl_idname = "solocap.clear"
    bl_label = "Clear"

    index: IntProperty(
        description="Of the listed choices; -1 is all", default=-1, min=-1, options={"SKIP_SAVE"}
    )

    def perform(self, context: bpy.types.Context) -> None:
        review = review_of(context)
        edits = review.take.performance.edits
        if self.index >= len(edits):
            raise SolocapError(f"there is no choice {self.index}")
        if not edits:
            raise NothingChanged("this take has no picks to clear")
        kept = () if self.index < 0 else edits[: self.index] + edits[self.index + 1 :]
        self.tell(review.set_edits(kept))


class SOLOCAP_OT_finalize(OnTake, bpy.types.Operator):
    """Remove the take and its candidates, and leave a plain action"""

    bl_idname = "solocap.finalize"
    bl_label = "Finalize"

    def invoke(self, context: bpy.types.Context, event: bpy.types.Event) -> set[str]:
        message = "The keys stay. Candidates and picks go."
        return context.window_manager.invoke_confirm(
            self, event, message=message, confirm_text="Finalize"
        )

    def perform(self, context: bpy.types.Context) -> None:
        from ..scene import stored

        stored.load_record(action := review_of(context).playing.action)  # a newer one stays whole
        stored.remove_take(action)


CLASSES = (
    SOLOCAP_OT_pick,
    SOLOCAP_OT_step_candidate,
    SOLOCAP_OT_jump_to_doubt,
    SOLOCAP_OT_search,
    SOLOCAP_OT_mend,
    SOLOCAP_OT_clear,
    SOLOCAP_OT_finalize,
)
