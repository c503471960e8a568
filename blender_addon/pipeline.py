"""Footage in, take out. The panel and the command both call this."""

from collections.abc import Callable
from pathlib import Path

from threadpoolctl import threadpool_limits

from ..core.errors import SolocapError
from ..core.motion.selection import Pick
from ..core.settings import Settings
from ..core.solve import STAGES, solve, with_pick
from ..core.take import Take
from .footage.keypoints import read_coco
from .footage.watching import watch

# Is told the stage under way, and the share of the job that is done.
Progress = Callable[[str, float], None]
_WATCHING_SHARE = 0.8


def _one_blas_thread() -> threadpool_limits:
    """The solver's matrices are small, and several threads take up to three times as long."""
    return threadpool_limits(1, "blas")


def is_keypoint_file(source: Path) -> bool:
    return source.suffix.lower() == ".json"


def capture(
    source: Path, settings: Settings, fps: float | None = None, progress: Progress = lambda *_: None
) -> Take:
    """`fps` is the rate of a keypoint file; a video has its own."""
    watched = 0.0 if is_keypoint_file(source) else _WATCHING_SHARE

    def begin(stage: str) -> None:
        progress(stage, watched + (1 - watched) * STAGES.index(stage) / len(STAGES))

    progress("detection", 0.0)
    try:
        if not source.stat().st_size:
            raise SolocapError("the file is empty")
        if is_keypoint_file(source):
            evidence = read_coco(source, fps)
        else:
            evidence = watch(source, lambda share: progress("detection", watched * share))
        with _one_blas_thread():
            return solve(evidence, settings, begin)
    except OSError as error:
        raise SolocapError(f"{source}: {error.strerror}") from error
    except SolocapError as error:
        raise SolocapError(f"{source}: {error}") from error


def repick(take: Take, pick: Pick) -> Take:
    with _one_blas_thread():
        return with_pick(take, pick)
