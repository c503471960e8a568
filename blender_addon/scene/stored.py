"""A take inside its action, so that it is saved, appended and undone with the keys."""

import io
import json
import uuid
from dataclasses import asdict, dataclass, field
from functools import lru_cache

import bpy
import numpy as np

from ...core import take_file
from ...core.errors import SolocapError
from ...core.records import from_plain
from ...core.retarget.bone_map import ROLES, BoneMap
from ...core.settings import Keying
from ...core.take import Take
from .marks import RECORD
from .rekey import Prints

_TAKE, _REVISED = "solocap_take", "solocap_revised"
_PRINTS, _STAMP = "solocap_prints", "solocap_stamp"
_REMEMBERED = 4
_recent: dict[str, Take] = {}  # by stamp


@dataclass(frozen=True)
class Record:
    """How a take was keyed."""

    name: str
    source: str  # the footage's path
    keying: Keying
    roles: BoneMap = field(default_factory=dict)
    span: tuple[int, int] = (0, 0)  # the take's first and last keyed frame, at the keyed rate
    footage_fps: float | None = None  # of an image sequence
    own_rig: bool = False  # the armature was made for it, with the performer's proportions

    @property
    def corrections(self) -> dict[str, str | None]:
        return {role: self.roles.get(role) for role in ROLES}


def save_record(action: bpy.types.Action, record: Record) -> None:
    action[RECORD] = json.dumps({"version": take_file.VERSION, **asdict(record)})


def load_record(action: bpy.types.Action) -> Record:
    return _record(action[RECORD])


@lru_cache(_REMEMBERED)
def _record(text: str) -> Record:
    try:
        plain = json.loads(text)
        if plain.pop("version") > take_file.VERSION:
            raise SolocapError("this take is from a newer Solocap; update to open it")
        return from_plain(Record, plain)
    except (LookupError, TypeError, ValueError, AttributeError) as error:
        raise SolocapError("the take is damaged") from error


def _put(action: bpy.types.Action, name: str, data: bytes) -> None:
    # Bytes assigned over an existing property are cut at their first zero.
    action.pop(name, None)
    action[name] = data


def stamp_of(action: bpy.types.Action) -> str:
    """It changes whenever the take does, and comes back with an undo."""
    return action.get(_STAMP, "")


def save_take(action: bpy.types.Action, take: Take) -> None:
    """Of a take that was only revised, only that part is written again."""
    lasting = [name for name in vars(take) if name not in take_file.REVISED]
    old = _recent.get(stamp_of(action))
    if not old or any(getattr(old, name) is not getattr(take, name) for name in lasting):
        _put(action, _TAKE, take_file.dump(take, lasting))
    _put(action, _REVISED, take_file.dump(take, take_file.REVISED))
    action[_STAMP] = uuid.uuid4().hex
    _remember(action, take)


def load_take(action: bpy.types.Action) -> Take:
    """The panel asks on every redraw."""
    if stamp_of(action) not in _recent:
        load_record(action)
        _remember(action, take_file.load(action.get(_TAKE, b""), action.get(_REVISED, b"")))
    return _recent[stamp_of(action)]


def _remember(action: bpy.types.Action, take: Take) -> None:
    _recent[stamp_of(action)] = take
    if len(_recent) > _REMEMBERED:
        del _recent[next(iter(_recent))]


def remove_data(action: bpy.types.Action) -> None:
    """All but the record."""
    _recent.pop(stamp_of(action), None)
    for name in (_TAKE, _REVISED, _PRINTS, _STAMP):
        action.pop(name, None)


def remove_take(action: bpy.types.Action) -> None:
    remove_data(action)
    del action[RECORD]


def save_prints(action: bpy.types.Action, prints: Prints) -> None:
    buffer = io.BytesIO()
    np.savez(buffer, paths=np.array(list(prints)), prints=np.array(list(prints.values())))
    _put(action, _PRINTS, buffer.getvalue())


def load_prints(action: bpy.types.Action) -> Prints:
    arrays = np.load(io.BytesIO(action[_PRINTS]))
    return dict(zip(arrays["paths"].tolist(), arrays["prints"]))
