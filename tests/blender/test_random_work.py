"""Random sequences of the panel's operators and ordinary Blender edits, with undo and reloading.

After every step no key of the animator's is lost, other takes are untouched, and an export plays
what the scene shows.
"""

import random

import bpy
import numpy as np
import pytest
from mathutils import Quaternion, Vector

import puppet
from blender_reading import add_layer, curve_of, heads, key, keys_of, push_down, retime
from solocap.blender_addon.scene.compat import all_curves, assign
from solocap.blender_addon.scene.id_properties import RECORD
from solocap.blender_addon.scene.nla import actions_of, playing, playing_take
from solocap.blender_addon.scene.sampling import played_frames
from solocap.blender_addon.ui.reporting import review_of
from solocap.core.body import BONES
from solocap.core.capture import capture
from solocap.core.settings import Settings
from tools.fbx_reader import read_fbx

ops = bpy.ops.solocap
STEPS = 14


@pytest.fixture(scope="module")
def short_take():
    return capture(puppet.film(puppet.walk(0.8, heading=60)), Settings())


class Work:
    """An animator at work on the active rig. Each public method is one step."""

    def __init__(self, seed, take, folder):
        self.random, self.take, self.folder = random.Random(seed), take, folder
        self.values, self.undoable = set(), 0  # the values of the keys that were set by hand

    @property
    def rig(self):
        return bpy.context.view_layer.objects.active

    def _shown(self):
        return playing_take(self.rig, bpy.context.scene.frame_current)

    def _bone(self, role):
        """Whatever it is called by now."""
        return next(bone.name for bone in self.rig.data.bones if bone.name.split(" ")[0] == role)

    def _own_keys(self, action):
        return sorted(
            (point.co.y, point.co.x)
            for curve in all_curves(action)
            for point in curve.keyframe_points
            if point.co.y in self.values
        )

    def _operator(self, operator, same_times=True, **options):
        if not operator.poll():
            return
        rig, action = self.rig, self._shown().action
        others = {each: keys_of(each) for each in bpy.data.actions if each != action}
        own, keys = self._own_keys(action), keys_of(action)
        layers = {each.action for each in playing(rig) if RECORD not in each.action}
        # Only an armature that no other take plays on may be resized.
        alone = [each for each in actions_of(rig) if RECORD in each] == [action]
        alone &= all(RECORD not in each for each in others if each.users == each.use_fake_user)
        others_rigs = [each for each in bpy.data.armatures if each != rig.data or not alone]
        sizes = {each: each.bones[-1].head_local[:] for each in others_rigs}
        if operator(**options) == {"CANCELLED"}:
            assert (keys_of(action), len(bpy.data.actions)) == (keys, len(others) + 1)
        assert {each: keys_of(each) for each in others} == others
        new = set(bpy.data.actions) - {action, *others}
        now = max(new, key=lambda each: each.name, default=action)
        if new:
            assert keys_of(action) == keys
        kept = self._own_keys(now)
        assert kept == own if same_times else [v for v, _ in kept] == [v for v, _ in own]
        assert layers <= {each.action for each in playing(self.rig)}
        assert RECORD not in now or now in {each.action for each in playing(self.rig)}
        assert {each: each.bones[-1].head_local[:] for each in sizes} == sizes

    def _go_into_the_take(self):
        if shown := self._shown():
            first, last = review_of(bpy.context).extent
            frame = self.random.randint(int(np.ceil(first)), int(last))
            bpy.context.scene.frame_set(frame)
            fields = bpy.context.scene.solocap
            fields.range_first, fields.range_last = frame - 2, frame + 3
            fields.limb = self.random.choice(["LEFT_ARM", "RIGHT_ARM", "LEFT_LEG"])
            fields.scope = self.random.choice(["spread", "frame", "range"])
        return shown

    def pick(self):
        self._go_into_the_take()
        self._operator(ops.step_candidate, step=self.random.choice([-1, 1]))

    def mend(self):
        self._go_into_the_take()
        self._operator(ops.mend, way=self.random.choice(["FREE", "INTERPOLATE"]))

    def pin(self):
        if self._go_into_the_take():
            role = self.random.choice(["LeftHand", "RightForeArm", "RightFoot"])
            offset = Vector([self.random.uniform(-0.1, 0.1) for _ in range(3)])
            head = self.rig.matrix_world @ self.rig.pose.bones[role].head
            self._operator(ops.pin, role=role, location=head + offset)

    def pin_a_pose(self):
        if self._go_into_the_take():
            self.rig.pose.bones["RightArm"].rotation_quaternion @= Quaternion((0, 0, 1), 0.3)
            bpy.context.view_layer.update()
            self._operator(ops.pin_pose)

    def adjust(self):
        offset = self.random.choice(["lean", "arm_spacing", "stance_width"])
        self._operator(ops.adjust, **{offset: self.random.uniform(-0.1, 0.2)})

    def export_a_variant(self):
        if self._shown():
            keys, layers = {each: keys_of(each) for each in bpy.data.actions}, playing(self.rig)
            variant = {self.random.choice(["in_place", "mirror"]): True}
            assert ops.export(filepath=str(self.folder / "variant.bvh"), **variant) == {"FINISHED"}
            assert {each: keys_of(each) for each in bpy.data.actions} == keys
            assert playing(self.rig) == layers

    def clear(self):
        self._operator(ops.clear)

    def re_solve(self):
        options = self.random.choice(
            [
                {"smooth_arms": self.random.uniform(0, 3)},
                {"height": self.random.uniform(1.2, 2)},
                {"hands": self.random.choice(["fist", "keep"])},
                {"root_motion": self.random.choice(["in-place", "root", "hips"])},
                {"start_frame": self.random.randint(0, 30)},
                {"tolerance": 0.005},
            ]
        )
        if self._shown():
            retimed = review_of(bpy.context).changed_scene_rate(bpy.context.scene)
            self._operator(ops.resolve, not retimed and "start_frame" not in options, **options)

    def capture_again(self):
        others = {each: keys_of(each) for each in bpy.data.actions}
        key(self.take, self.rig, name=self.rig.name, mirror=True)
        assert {each: keys_of(each) for each in others} == others
        assert playing(self.rig)[0].action not in others

    def edit_a_key(self):
        if shown := self._shown():
            curve = curve_of(shown.action, self._bone(self.random.choice(["LeftArm", "Spine1"])))
            point = self.random.choice(curve.keyframe_points)
            point.co_ui.y += self.random.uniform(0.05, 0.1)
            self.values.add(point.co.y)
            curve.update()

    def change_interpolation(self):
        kind = self.random.choice(["BEZIER", "CONSTANT", "LINEAR"])
        for curve in all_curves(self._shown().action) if self._shown() else ():
            for point in curve.keyframe_points:
                point.interpolation = kind

    def move_keys(self):
        if (shown := self._shown()) and not shown.strip:
            scale, offset = self.random.choice([1, 1, 1.5]), self.random.randint(-9, 9)
            retime(shown.action, lambda frame: scale * frame + offset)

    def rename(self):
        role = self.random.choice(["LeftArm", "Spine1", "Hips"])
        named = [self.rig, self.rig.data.bones[self._bone(role)]]
        chosen = self.random.choice([*named, named[1]])
        chosen.name = f"{chosen.name.split(' ')[0]} {self.random.randint(0, 99)}"
        if shown := self._shown():
            shown.action.name += "!"

    def change_the_rate(self):
        bpy.context.scene.render.fps = self.random.choice([24, 30, 48])

    def layer(self):
        if self.rig.animation_data.action:
            push_down(self.rig)
        add_layer(self.rig, self._bone("Head"), "rotation_quaternion", (0.98, 0.2, 0, 0))

    def solo_or_mute(self):
        if tracks := self.rig.animation_data.nla_tracks:
            track, name = self.random.choice(tracks), self.random.choice(["is_solo", "mute"])
            setattr(track, name, not getattr(track, name))

    def switch_take(self):
        takes = [each for each in bpy.data.actions if RECORD in each and each.users == 1]
        if takes and len(bpy.data.armatures) == 1 and not self.rig.animation_data.nla_tracks:
            assign(self.rig.animation_data, self.random.choice(takes))

    def duplicate(self):
        bpy.ops.object.select_all(action="DESELECT")
        self.rig.select_set(True)
        bpy.ops.object.duplicate()
        tracks = self.rig.animation_data.nla_tracks
        for strip in (strip for track in tracks for strip in track.strips):
            assign(strip, strip.action.copy())

    def undo(self):
        if self.undoable:
            bpy.ops.ed.undo()
        self.undoable = max(self.undoable - 2, -1)

    def save_and_reload(self):
        keys = {each.name: keys_of(each) for each in bpy.data.actions if each.users}
        bpy.ops.wm.save_as_mainfile(filepath=str(self.folder / "scene.blend"))
        bpy.ops.wm.open_mainfile(filepath=str(self.folder / "scene.blend"))
        assert {each.name: keys_of(each) for each in bpy.data.actions} == keys
        self.undoable = -1


def check_export(rig, path):
    if not playing(rig):
        assert not ops.export.poll()
        return
    frames, names = played_frames(rig), [bone.name for bone in rig.data.bones]
    assert ops.export(filepath=str(path)) == {"FINISHED"}
    written = read_fbx(path)
    found = np.stack([written["played"][name][:, 3] for name in names], 1) * written["unit"]
    shown = heads(rig, names, frames=(frames[0], frames[-1]))
    assert len(names) > len(BONES)
    assert abs(found[..., [0, 2, 1]] * (1, -1, 1) - shown).max() < 1e-3


@pytest.mark.parametrize("seed", range(5))
def test_nothing_is_lost_and_an_export_plays_what_the_scene_shows(
    seed, scene, short_take, tmp_path
):
    key(short_take)
    work = Work(seed, short_take, tmp_path)
    steps = [name for name, step in vars(Work).items() if callable(step) and name[0] != "_"]
    steps += 2 * ["pick", "pin", "re_solve", "edit_a_key"]
    bpy.ops.ed.undo_push()
    for number, step in enumerate(work.random.choices(steps, k=STEPS)):
        print(step)
        getattr(work, step)()
        bpy.context.view_layer.update()
        if step != "undo":
            bpy.ops.ed.undo_push()
        work.undoable += 1
        check_export(work.rig, tmp_path / f"{number}.fbx")
