"""A camera that sees the rig as the real one saw the performer, with the footage behind it."""

from pathlib import Path

import bpy
import numpy as np

from ...core import rotations as rot
from ...core.arrays import interpolate
from ...core.errors import SolocapError
from ...core.retarget.skeleton import OBJECT
from ...core.retarget.transfer import leg_scale
from .compat import new_action
from .keys import write_keys
from .reviewing import Review
from .rigs import read_target
from .sampling import to_upright
from .tracks import Track

_SENSOR = 36.0  # millimetres


def check_matchable(review: Review) -> None:
    keying = review.record.keying
    if keying.loop or keying.root_motion == "in-place" or keying.body == "upper":
        raise SolocapError(
            "a take that loops, stays in place or has no legs does not match its footage"
        )


def add_camera(context: bpy.types.Context, review: Review, backdrop: Path) -> bpy.types.Object:
    """The scene's own camera and render size stay as they are."""
    take, record, rig = review.take, review.record, review.playing.rig
    target, (first, last) = read_target(rig, record.corrections), record.span
    frames = take.keyed_frames(record.keying.rate)[first : last + 1]
    axes, eyes = (
        interpolate(frames, np.arange(len(take.camera)), each)
        for each in vars(take.camera).values()
    )
    start = take.motion.at(frames[:1], take.motion.rate).root[0] * (1, 1, 0)
    eyes = (eyes - start) * leg_scale(take.motion, target)
    if record.keying.mirror:
        axes, eyes = axes * np.outer((-1, 1, 1), (-1, 1, 1)), eyes * (-1, 1, 1)
    shown = context.scene.frame_current
    context.scene.frame_set(round(review.playing.to_scene(record.keying.start_frame)))
    to_world = np.array(rig.matrix_world) @ np.linalg.inv(to_upright(rig, target))
    context.scene.frame_set(shown)
    turns = rot.nearest(to_world[:3, :3] @ rot.inverse(axes) * (1, -1, -1))

    name = f"{record.name} footage"
    camera = bpy.data.objects.new(name, bpy.data.cameras.new(name))
    context.scene.collection.objects.link(camera)
    camera.rotation_mode = "QUATERNION"
    values = {
        "location": eyes @ to_world[:3, :3].T + to_world[:3, 3],
        "rotation_quaternion": rot.continuous(rot.to_quaternion(turns)),
    }
    begin = round(review.playing.to_scene(record.keying.start_frame))
    write_keys(new_action(camera, name), [Track(OBJECT, *each) for each in values.items()], begin)

    (width, height), render = take.evidence.image_size, context.scene.render
    wide = width / height >= render.resolution_x / render.resolution_y
    camera.data.sensor_fit = "HORIZONTAL" if wide else "VERTICAL"
    camera.data.sensor_width = camera.data.sensor_height = _SENSOR
    camera.data.lens = _SENSOR * take.lens.pixels / (width if wide else height)
    camera.data.show_background_images = True
    background = camera.data.background_images.new()
    background.image = bpy.data.images.load(str(backdrop))
    background.frame_method = "FIT"
    background.alpha = 1
    user = background.image_user
    user.frame_start = begin
    user.frame_offset = first
    user.frame_duration = len(frames)
    user.use_auto_refresh = True
    return camera
