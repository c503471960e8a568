"""Stores a take inside its action, so that it is saved, appended and undone with the keys."""

import io
import json
import uuid
from dataclasses import asdict, dataclass, field, replace
from functools import lru_cache

import bpy
import numpy as np

from ...core.errors import SolocapError
from ...core.retarget.bone_map import ROLES, BoneMap
from ...core.settings import Keying
from ...core.storage import take_file
from ...core.storage.records import from_plain
from ...core.take.take import Take
from . import format_1
from .id_properties import RECORD
from .key_edits import KeyHashes

VERSION = 2
_TAKE, _REVISED, _FORMAT = "solocap_take", "solocap_revised", "solocap_format"
_HASHES, _STAMP = "solocap_hashes", "solocap_stamp"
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
    in_ensemble: bool = False  # it is one of several performers, and keeps its place among them
    scene_rate: float | None = None  # the scene's frame rate at the time
    facing: tuple[float, ...] = ()  # the object's own rotation at the time, as a quaternion
    # Each of the rig's bones with its head and tail at rest, to find it again under a new name.
    bones: dict[str, list[float]] = field(default_factory=dict)

    @property
    def corrections(self) -> dict[str, str | None]:
        return {role: self.roles.get(role) for role in ROLES}


def load_record(action: bpy.types.Action) -> Record:
    return _record(action[RECORD])


@lru_cache(_REMEMBERED)
def _record(text: str) -> Record:
    try:
        plain = json.loads(text)
        if plain.pop("version") > VERSION:
            raise SolocapError("this take is from a newer Solocap; update to open it")
        return from_plain(Record, plain)
    except (LookupError, TypeError, ValueError, AttributeError) as error:
        raise SolocapError("the take is damaged") from error


def save_keying(action: bpy.types.Action, record: Record, hashes: KeyHashes) -> None:
    """Stores how the take was keyed. The two name the same bones, so they are stored together."""
    buffer = io.BytesIO()
    np.savez(
        buffer,
        times=hashes.times,
        paths=np.array(list(hashes.values), str),
        values=np.array(list(hashes.values.values()), "u4"),
        reduced_paths=np.array(list(hashes.handles), str),
        handles=np.array(list(hashes.handles.values()), "f2"),
    )
    action[RECORD] = json.dumps({"version": VERSION, **asdict(record)})
    _put(action, _HASHES, buffer.getvalue())
    action.pop(format_1.PRINTS, None)


def load_keying(action: bpy.types.Action) -> tuple[Record, KeyHashes]:
    """What `save_keying` stored. A take of format 1 is converted, and is not changed by this."""
    record = load_record(action)
    if format_1.PRINTS in action:
        hashes, renamed = format_1.key_hashes(action, record.keying)
        roles = {role: renamed.get(bone, bone) for role, bone in record.roles.items()}
        return replace(record, roles=roles), hashes
    if _HASHES not in action:
        raise SolocapError("the take is damaged")
    arrays = np.load(io.BytesIO(action[_HASHES]))
    values = dict(zip(arrays["paths"].tolist(), arrays["values"]))
    handles = dict(zip(arrays["reduced_paths"].tolist(), arrays["handles"].astype(float)))
    return record, KeyHashes(arrays["times"], values, handles)


def _put(action: bpy.types.Action, name: str, data: bytes) -> None:
    # Bytes assigned over an existing property are cut at their first zero.
    action.pop(name, None)
    action[name] = data


def stamp_of(action: bpy.types.Action) -> str:
    """A name for the take's present state. It changes with the take, and returns with an undo."""
    return action.get(_STAMP, "")


def save_take(action: bpy.types.Action, take: Take) -> None:
    """Stores the take. If it was only revised, only that part is written again."""
    lasting, revised = take_file.split(take)
    old = _recent.get(stamp_of(action))
    kept = take_file.split(old)[0] if old and action.get(_FORMAT) == take_file.VERSION else {}
    if any(kept.get(path) is not value for path, value in lasting.items()):
        _put(action, _TAKE, take_file.pack(lasting))
    _put(action, _REVISED, take_file.pack(revised))
    action[_FORMAT] = take_file.VERSION
    action[_STAMP] = uuid.uuid4().hex
    _remember(action, take)


def load_take(action: bpy.types.Action) -> Take:
    """The stored take. The last few are cached, because the panel asks on every redraw."""
    if stamp_of(action) not in _recent:
        load_record(action)
        _remember(action, take_file.load(action.get(_TAKE, b""), action.get(_REVISED, b"")))
    return _recent[stamp_of(action)]


def _remember(action: bpy.types.Action, take: Take) -> None:
    _recent[stamp_of(action)] = take
    if len(_recent) > _REMEMBERED:
        del _recent[next(iter(_recent))]


def remove_data(action: bpy.types.Action) -> None:
    """Removes all of the take but its record."""
    _recent.pop(stamp_of(action), None)
    for name in (_TAKE, _REVISED, _FORMAT, _HASHES, _STAMP, format_1.PRINTS):
        action.pop(name, None)


def remove_take(action: bpy.types.Action) -> None:
    remove_data(action)
    del action[RECORD]
