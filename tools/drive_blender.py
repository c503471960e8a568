"""Drives real Blender through install, capture, a pick, undo and export, with real clicks and keys.

    xvfb-run -s "-screen 0 1400x900x24" python tools/drive_blender.py ZIP FOLDER [--blender COMMAND]

Screenshots, a clean profile and the exported file go to FOLDER. It needs ImageMagick's `import`.
Blender runs this same file, and there it steps through the story.
"""

import argparse
import math
import os
import shlex
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

_SIZE = (1400, 900)
_PATIENCE_S = 90
_CAPTURE_BUTTON = 144  # pixels below the top of the sidebar
Steps = Iterator[float]  # seconds for Blender to run on, before the next step


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("zip", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--blender", default="blender", type=shlex.split)
    parser.add_argument("--clip", default="", help="default: the demo's")
    arguments = parser.parse_args()
    folder, blender = arguments.folder.absolute(), arguments.blender
    (folder / "profile").mkdir(parents=True)
    os.environ["BLENDER_USER_RESOURCES"] = str(folder / "profile")
    install = ["--command", "extension", "install-file", "-r", "user_default", "-e", arguments.zip]
    calm = (
        "import bpy; bpy.context.preferences.view.show_splash = False; bpy.ops.wm.save_userpref()"
    )
    for command in (install, ["--background", "--python-expr", calm]):
        subprocess.run([*blender, *command], check=True)

    window = ["--window-geometry", "0", "0", *map(str, _SIZE), "--enable-event-simulate"]
    process = subprocess.Popen(
        [*blender, *window, "--python", shutil.copy(__file__, folder), "--", folder, arguments.clip]
    )
    while process.poll() is None:
        for wanted in folder.glob("*.wanted"):  # Blender's own screenshots are black under Xvfb
            subprocess.run(["import", "-window", "root", wanted.with_suffix(".png")], check=True)
            wanted.unlink()
        time.sleep(0.1)
    sys.exit(process.returncode)


class Hands:
    """On the 3D viewport and its sidebar."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.window = folder, bpy.context.window_manager.windows[0]
        self.area = next(area for area in self.window.screen.areas if area.type == "VIEW_3D")
        self.regions = {region.type: region for region in self.area.regions}

    def press(self, key: str, at: tuple[float, float] | None = None, **held: bool) -> Steps:
        x, y = map(int, at or (self.area.x + 150, self.area.y + 150))
        for kind, value, nudge in (
            ("MOUSEMOVE", "NOTHING", 1),
            ("MOUSEMOVE", "NOTHING", 0),
            (key, "PRESS", 0),
            (key, "RELEASE", 0),
        ):
            self.window.event_simulate(kind, value, x=x + nudge, y=y, **held)
            yield 0.3

    def drag(self, start: tuple[float, float], by: tuple[int, int]) -> Steps:
        (x, y), (across, up) = map(int, start), by
        for kind, value, share in (
            ("MOUSEMOVE", "NOTHING", 0.02),
            ("MOUSEMOVE", "NOTHING", 0),
            ("LEFTMOUSE", "PRESS", 0),
            ("MOUSEMOVE", "NOTHING", 0.5),
            ("MOUSEMOVE", "NOTHING", 1),
            ("LEFTMOUSE", "RELEASE", 1),
        ):
            at = {"x": x + round(share * across), "y": y + round(share * up)}
            self.window.event_simulate(kind, value, **at)
            yield 0.4

    def click_sidebar(self, down: int, across: int = 100) -> Steps:
        sidebar = self.regions["UI"]
        yield from self.press("LEFTMOUSE", (sidebar.x + across, sidebar.y + sidebar.height - down))

    def until(self, condition: Callable[[], Any]) -> Steps:
        deadline = time.monotonic() + _PATIENCE_S
        while not condition():
            assert time.monotonic() < deadline, "waited in vain"
            yield 0.1

    def screenshot(self, name: str) -> Steps:
        yield 0.7
        (wanted := self.folder / f"{name}.wanted").touch()
        yield from self.until(lambda: not wanted.exists())

    def run(self, operator: Any, *context: str, **arguments: Any) -> None:
        with bpy.context.temp_override(
            window=self.window, area=self.area, region=self.regions["WINDOW"]
        ):
            operator(*context, **arguments)


def _story(folder: Path, clip: str) -> Steps:
    from bl_ext.user_default.solocap.blender_addon.cli.arguments import DEMO_CLIP
    from bl_ext.user_default.solocap.blender_addon.ui import resolving
    from bl_ext.user_default.solocap.blender_addon.ui.ghost_overlay import current_ghosts
    from bl_ext.user_default.solocap.blender_addon.ui.tasks import Task
    from bpy_extras.view3d_utils import location_3d_to_region_2d
    from mathutils import Euler

    hands, ops = Hands(folder), bpy.ops.solocap
    bpy.data.batch_remove(list(bpy.data.objects))
    yield from hands.press("N")
    hands.regions["UI"].active_panel_category = "Solocap"
    os.chdir(folder)
    bpy.context.scene.solocap.clip = Path(shutil.copy(clip or DEMO_CLIP, folder)).name
    yield from hands.screenshot("start")

    yield from hands.click_sidebar(_CAPTURE_BUTTON)
    yield from hands.until(lambda: Task.running and Task.running.share > 0.05)
    worker = Task.running.child.process
    yield from hands.click_sidebar(_CAPTURE_BUTTON, hands.regions["UI"].width - 48)
    assert (Task.running, worker.poll() is None, len(bpy.data.objects)) == (None, False, 0), (
        "cancel"
    )
    yield from hands.click_sidebar(_CAPTURE_BUTTON)
    yield from hands.until(lambda: Task.running and Task.running.share > 0.15)
    yield from hands.screenshot("capturing")
    yield from hands.until(lambda: not Task.running)

    def pose() -> list[tuple[float, ...]]:
        return [bone.head.to_tuple(4) for bone in bpy.context.object.pose.bones]

    bpy.context.scene.frame_set(40)
    bpy.context.scene.solocap.show_candidates = True  # the clip may leave nothing in doubt
    yield from hands.press("RIGHT_ARROW", alt=True)
    view = hands.area.spaces.active.region_3d
    view.view_location, view.view_distance = pose()[0], 3.2
    view.view_rotation = Euler((1.4, 0, 0.9)).to_quaternion()
    bpy.ops.ed.undo_push()
    yield from hands.screenshot("review")
    before = pose()
    with bpy.context.temp_override(window=hands.window, screen=hands.window.screen):
        _, handle = current_ghosts(bpy.context)[1]
    x, y = location_3d_to_region_2d(region := hands.regions["WINDOW"], view, handle)
    yield from hands.press("LEFTMOUSE", (region.x + x, region.y + y))
    yield from hands.screenshot("picked")
    assert pose() != before, "a click on a ghost picks it"
    yield from hands.press("Z", ctrl=True)
    assert pose() == before, "undo takes a pick back"
    yield from hands.press("DOWN_ARROW", alt=True)
    assert pose() != before, "the shortcut picks"

    def drag(role: str, by: tuple[int, int]) -> Steps:
        start = location_3d_to_region_2d(region, view, rig.matrix_world @ rig.pose.bones[role].head)
        yield from hands.drag((region.x + start.x, region.y + start.y), by)
        end = location_3d_to_region_2d(region, view, rig.matrix_world @ rig.pose.bones[role].head)
        assert math.dist(end - start, by) < 6, f"a dragged joint follows the mouse: {end - start}"

    rig, bpy.context.scene.solocap.show_candidates = bpy.context.object, False
    bpy.context.scene.frame_set(10)
    yield from drag("RightHand", (25, 0))
    yield from hands.screenshot("pinned")
    hands.run(ops.apply_to_similar)
    before, rig.pose.bones["LeftArm"].rotation_quaternion.x = pose(), 0.5
    hands.run(ops.pin_pose)
    bpy.context.scene.frame_set(10)
    assert pose() != before, "Pin Pose keeps the pose"
    hands.run(ops.adjust, "INVOKE_DEFAULT")
    yield from hands.screenshot("adjust")
    yield from hands.press("ESC")

    hands.run(ops.show_footage, "INVOKE_DEFAULT")
    yield from hands.until(lambda: not Task.running)
    yield from hands.screenshot("footage")
    yield from drag("RightFoot", (0, 30))
    before, resolving._BRIEF_FRAMES = pose(), 0  # as if the take were a long one
    hands.run(ops.resolve, "INVOKE_DEFAULT", height=1.2)
    yield from hands.screenshot("resolve")
    for value in ("PRESS", "RELEASE"):
        hands.window.event_simulate("RET", value, x=hands.area.x + 150, y=hands.area.y + 150)
    yield from hands.until(lambda: Task.running)  # Blender is free meanwhile
    yield from hands.until(lambda: not Task.running)
    assert pose() != before, "re-solving changes the height"
    yield from hands.press("Z", ctrl=True)
    assert pose() == before, "undo takes a re-solve back"
    for kind in ("fbx", "glb", "bvh"):
        hands.run(ops.export, filepath=str(folder / f"take.{kind}"), engine="unity")
        assert (folder / f"take.{kind}").stat().st_size > 10_000

    dropped = {"directory": f"{folder}/", "files": [{"name": bpy.context.scene.solocap.clip}]}
    hands.run(bpy.ops.wm.drop_import_file, "INVOKE_DEFAULT", **dropped)
    yield from hands.press("C")  # in Blender's menu of what a video can become
    assert Task.running, "a video that is dropped on the viewport is captured"
    worker = Task.running.child.process
    bpy.context.scene.solocap.rig = bpy.context.view_layer.objects.active
    hands.run(ops.edit_bone_map, "INVOKE_DEFAULT")
    yield from hands.screenshot("bone_map")
    hands.run(bpy.ops.wm.read_homefile)
    yield 1
    assert (Task.running, worker.poll() is None) == (None, False), "opening a file stops the worker"


def _step(story: Steps) -> float:
    try:
        return next(story)
    except StopIteration:
        print("The story ran to its end.", flush=True)
        os._exit(0)
    except BaseException as error:
        sys.excepthook(type(error), error, error.__traceback__)
        os._exit(1)


if "bpy" in sys.modules:
    import bpy

    _steps = _story(Path(sys.argv[-2]), sys.argv[-1])
    bpy.app.timers.register(lambda: _step(_steps), first_interval=2, persistent=True)
elif __name__ == "__main__":
    main()
