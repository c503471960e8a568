"""Writes a face as the CSV file of Epic's Live Link Face app."""

import numpy as np

from ..geometry import rotations as rot
from ..geometry.arrays import FloatArray
from .curves import CURVES, gaze_angles

_TIMECODE_RATE = 60  # the app's, whatever the rate of the rows
_ANGLES = [
    part + axis for part in ("Head", "LeftEye", "RightEye") for axis in ("Yaw", "Pitch", "Roll")
]
_COLUMNS = [curve[0].upper() + curve[1:] for curve in CURVES] + _ANGLES


def _timecode(seconds: float) -> str:
    """Hours, minutes, seconds, frames and thousandths of a frame."""
    whole, thousandths = divmod(round(seconds * _TIMECODE_RATE * 1000), _TIMECODE_RATE * 1000)
    return f"{whole // 3600:02}:{whole // 60 % 60:02}:{whole % 60:02}:{thousandths / 1000:06.3f}"


def live_link_csv(curves: FloatArray, head: FloatArray, rate: float) -> str:
    """The file's text, for curves (frames, CURVES) and the head's rotations from facing -Y.

    Angles are in radians. Yaw is positive to the performer's right and pitch downwards. As in the
    app's own files, the columns "LeftEye" go with the curves of the right eye.
    """
    curves = curves.clip(0, 1)
    left, down = (angles[:, ::-1] for angles in gaze_angles(curves))
    eyes = np.stack([-left, down, 0 * down], -1).reshape(len(curves), -1)
    pitch, roll, yaw = rot.to_euler(head, "YXZ").T
    rows = np.column_stack([curves, -yaw, pitch, roll, eyes]).round(10) + 0.0
    lines = [",".join(["Timecode", "BlendShapeCount", *_COLUMNS])]
    lines += [
        ",".join([_timecode(frame / rate), str(len(row)), *(f"{value:.10f}" for value in row)])
        for frame, row in enumerate(rows.tolist())
    ]
    return "\n".join(lines) + "\n"
