"""A camera that sees the rig as the real one saw the performer, with the footage behind it.

A scene has one such camera, which is aimed again for each take and after each re-solve.
"""

import hashlib
import os
from contextlib import suppress
from pathlib import Path

import bpy
import numpy as np
from platformdirs import user_cache_path

from ...core.errors import SolocapError
from ...core.geometry import rotations as rot
from ...core.geometry.arrays import FloatArray, interpolate
from ...core.retarget.skeleton import OBJECT
from ...core.retarget.transfer import leg_scale
from .compat import all_curves, new_action
from .keys import Keys, write_keys
from .reviewing import Review
from .rigs import read_target
from .sampling import to_upright
from .tracks import Track

_KEYS_HASH = "solocap_footage"  # of the camera; once its keys differ, it is the animator's
_SENSOR = 36.0  # millimetres
# The movie lies in front of the scene too, so that any character is see-through in any shading.
_BACKGROUNDS = {"BACK": 1.0, "FRONT": 0.5}
_MOST_CACHED = 5  # backdrops, apart from those that the open file shows


def is_matchable(review: Review) -> bool:
    keying = review.record.keying
    return not (keying.loop or keying.root_motion == "in-place" or keying.body == "upper")


def check_matchable(review: Review) -> None:
    if not is_matchable(review):
        raise SolocapError(
            "a take that loops, stays in place or has no legs does not match its footage"
        )


def backdrop_path(review: Review) -> Path:
    """The cache file for this take's backdrop. Picks and re-solves do not change it."""
    record, evidence = review.record, review.take.evidence
    name = hashlib.sha256(evidence.track.pixels.astype("f4").tobytes())
    name.update(ascii((record.source, record.keying.rate, record.keying.mirror)).encode())
    return user_cache_path("solocap") / "footage" / f"{name.hexdigest()[:32]}.mp4"


def _prune_cache(newest: Path) -> None:
    shown = {Path(bpy.path.abspath(image.filepath)) for image in bpy.data.images}
    with suppress(OSError):  # another Blender may be using the same folder
        os.utime(newest)
        cached = sorted(newest.parent.glob("*.mp4"), key=lambda path: -path.stat().st_mtime)
        for path in set(cached[_MOST_CACHED:]) - shown:
            path.unlink()


def _keys_hash(camera: bpy.types.Object) -> str:
    action = camera.animation_data and camera.animation_data.action
    points = (Keys(curve)["co"].tobytes() for curve in (all_curves(action) if action else []))
    return hashlib.sha256(b"".join(points)).hexdigest()


def _our_camera(scene: bpy.types.Scene) -> bpy.types.Object | None:
    """One that the animator renders through, or has keyed, is no longer ours to change."""
    marked = (each for each in scene.objects if _KEYS_HASH in each and each != scene.camera)
    return next((each for each in marked if each[_KEYS_HASH] == _keys_hash(each)), None)


def looks_at_footage(context: bpy.types.Context) -> bool:
    """Whether this viewport looks through the camera that has the footage behind it."""
    camera = context.space_data.camera
    return (
        context.region_data.view_perspective == "CAMERA" and bool(camera) and _KEYS_HASH in camera
    )


def _clear(camera: bpy.types.Object) -> None:
    """Removes its actions and backdrop, unless something else uses them."""
    used = []
    for background in camera.data.background_images:
        used.append(background.image)
        background.image = None  # clearing the list would leave it a user
    camera.data.background_images.clear()
    for owner in (camera, camera.data):
        used.append(owner.animation_data and owner.animation_data.action)
        owner.animation_data_clear()
    bpy.data.batch_remove([each for each in set(used) if each and not each.users])


def follow_take(context: bpy.types.Context, shown: Path, review: Review) -> None:
    """After a re-solve, aims the camera again if it shows the backdrop that the take had."""
    camera = _our_camera(context.scene)
    images = [each.image for each in camera.data.background_images] if camera else []
    if not camera or not any(each and Path(each.filepath).name == shown.name for each in images):
        return
    if is_matchable(review) and backdrop_path(review) == shown and shown.exists():
        show_footage(context, review)
    else:
        _clear(camera)
        bpy.data.batch_remove([camera, camera.data])


def show_footage(context: bpy.types.Context, review: Review) -> bpy.types.Object:
    """The camera, once the backdrop is cached. The scene's own camera and render size stay."""
    first, last = review.extent
    scene_frames = np.arange(round(first), round(last) + 1)
    keyed = (review.keyed_frame(scene_frames) + review.record.span[0]).clip(*review.record.span)
    tracks, name = _camera_tracks(context, review, keyed), f"{review.record.name} footage"
    if camera := _our_camera(context.scene):
        _clear(camera)
        camera.name = camera.data.name = name
    else:
        camera = bpy.data.objects.new(name, bpy.data.cameras.new(name))
        context.scene.collection.objects.link(camera)
    camera.rotation_mode = "QUATERNION"
    write_keys(new_action(camera, name), tracks, float(scene_frames[0]))
    camera[_KEYS_HASH] = _keys_hash(camera)

    (width, height), render = review.take.evidence.recording.image_size, context.scene.render
    wide = width / height >= render.resolution_x / render.resolution_y
    camera.data.sensor_fit = "HORIZONTAL" if wide else "VERTICAL"
    camera.data.sensor_width = camera.data.sensor_height = _SENSOR
    camera.data.lens = _SENSOR * review.take.camera.lens.pixels / (width if wide else height)
    camera.data.show_background_images = True
    movie = bpy.data.images.load(str(path := backdrop_path(review)))
    offsets, tracks = keyed.round() - np.arange(len(keyed)), []
    for index, (depth, alpha) in enumerate(_BACKGROUNDS.items()):
        background = camera.data.background_images.new()
        background.image, background.frame_method = movie, "FIT"
        background.display_depth, background.alpha, user = depth, alpha, background.image_user
        user.frame_start, user.frame_duration = int(scene_frames[0]), len(keyed)
        user.frame_offset, user.use_auto_refresh = int(offsets[0]), True
        offset = f"background_images[{index}].image_user.frame_offset"
        tracks.append(Track(OBJECT, offset, offsets[:, None]))
    if np.ptp(offsets):  # the keys were retimed, and the movie keeps in step with them
        write_keys(new_action(camera.data, name), tracks, float(scene_frames[0]))
    _prune_cache(path)
    return camera


def look_through(area: bpy.types.Area, camera: bpy.types.Object, size: tuple[int, int]) -> None:
    """Shows the camera in a viewport, with footage of this size as large as the sidebar allows."""
    space, regions = area.spaces.active, {each.type: each for each in area.regions}
    space.use_local_camera, space.camera = True, camera
    view, window, sidebar = space.region_3d, regions["WINDOW"], regions["UI"]
    view.view_perspective = "CAMERA"
    covered = max(window.x + window.width - sidebar.x, 0) if space.show_region_ui else 0
    scale = min(max(window.width - covered, 1) / size[0], window.height / size[1])
    # At a magnification of 1 the sensor spans the region, along the axis that it is fitted to.
    axis = int(camera.data.sensor_fit == "VERTICAL")
    magnification = scale * size[axis] / (window.width, window.height)[axis]
    # The inverse of Blender's BKE_screen_view3d_zoom_to_fac.
    view.view_camera_zoom = 50 * (2 * magnification**0.5 - 2**0.5)
    view.view_camera_offset = covered / (4 * window.width * magnification), 0


def _camera_tracks(context: bpy.types.Context, review: Review, keyed: FloatArray) -> list[Track]:
    """The camera's place and rotation in the scene, at these of the take's keyed frames."""
    take, record, rig = review.take, review.record, review.playing.rig
    target = read_target(rig, record.corrections)
    solver_frames = take.keyed_frames(record.keying.rate)
    frames = np.interp(keyed, np.arange(len(solver_frames)), solver_frames)
    axes, eyes = (
        interpolate(frames, np.arange(len(take.timeline)), each)
        for each in vars(take.camera.path).values()
    )
    start = take.performance.unedited.at(
        solver_frames[record.span[0], None], take.motion.rate
    ).root[0]
    eyes = (eyes - start * (1, 1, 0)) * leg_scale(take.motion, target)
    if record.keying.mirror:
        axes, eyes = axes * np.outer((-1, 1, 1), (-1, 1, 1)), eyes * (-1, 1, 1)
    shown = context.scene.frame_current
    context.scene.frame_set(round(review.playing.to_scene(review.timing.times[0])))
    to_world = np.array(rig.matrix_world) @ np.linalg.inv(to_upright(rig, target))
    context.scene.frame_set(shown)
    turns = rot.nearest(to_world[:3, :3] @ rot.inverse(axes) * (1, -1, -1))
    return [
        Track(OBJECT, "location", eyes @ to_world[:3, :3].T + to_world[:3, 3]),
        Track(OBJECT, "rotation_quaternion", rot.continuous(rot.to_quaternion(turns))),
    ]
