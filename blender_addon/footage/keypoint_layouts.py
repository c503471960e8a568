"""The names of the points in files that only number them. An underscore is a point not used."""


def _names(text: str) -> tuple[str, ...]:
    sides = {"l.": "left_", "r.": "right_"}
    return tuple(sides.get(word[:2], word[:2]) + word[2:] for word in text.split())


_COCO = _names(
    "nose l.eye r.eye l.ear r.ear l.shoulder r.shoulder l.elbow r.elbow l.wrist r.wrist "
    "l.hip r.hip l.knee r.knee l.ankle r.ankle"
)
_HALPE = _COCO + _names("_ _ _ l.toe r.toe _ _ l.heel r.heel")
FEET = _names("l.toe _ l.heel r.toe _ r.heel")
HANDS = tuple(_names(f"_ _ _ {s}.thumb _ {s}.index {'_ ' * 11} {s}.pinky _ _ _") for s in "lr")
_FACE_AND_HANDS = ("_",) * 68 + HANDS[0] + HANDS[1]
_OPENPOSE_ARMS = "nose _ r.shoulder r.elbow r.wrist l.shoulder l.elbow l.wrist"
_OPENPOSE_REST = "r.hip r.knee r.ankle l.hip l.knee l.ankle r.eye l.eye r.ear l.ear"

BY_COUNT = {
    17: _COCO,
    18: _names(f"{_OPENPOSE_ARMS} {_OPENPOSE_REST}"),
    23: _COCO + FEET,
    25: _names(f"{_OPENPOSE_ARMS} _ {_OPENPOSE_REST}") + FEET,
    26: _HALPE,
    133: _COCO + FEET + _FACE_AND_HANDS,
    136: _HALPE + _FACE_AND_HANDS,
}
# Other tools' names for our points, after the side.
SYNONYMS = {
    "big_toe": "toe",
    "foot": "ankle",
    "thumb3": "thumb",
    "forefinger1": "index",
    "pinky_finger1": "pinky",
}
