"""Names a variant of an action by what differs, such as "walk mirrored in place"."""

import re

from ...core.settings import Keying

_PLAIN = Keying()
_TRAVEL = {
    "hips": "travelling",
    "root": "root motion",
    "root-turn": "turning root",
    "in-place": "in place",
}
_HANDS = {"relaxed": "relaxed hands", "fist": "fists", "grip": "grip", "keep": "no fingers"}
_HANDS |= {"capture": "captured hands"}


def _labels(keying: Keying) -> dict[str, str]:
    """The words for each option, in the order that they take in a name."""
    return {
        "mirror": "mirrored",  # either way, since it is relative to the action that it came from
        "root_motion": _TRAVEL[keying.root_motion],
        "loop": "loop" if keying.loop else "full length",
        "body": "whole body" if keying.body == "all" else f"{keying.body} body",
        "hands": _HANDS[keying.hands],
        "face": "no face" if keying.face == "off" else "with face",
        "tolerance": f"reduced {1000 * keying.tolerance:g} mm" if keying.tolerance else "unreduced",
        "rate": f"{keying.rate or 0:.4g} fps",
        "start_frame": f"from {keying.start_frame}",
    }


def variant_name(name: str, old: Keying, new: Keying) -> str:
    """The name for an action that was called `name` and goes from the `old` options to the `new`.

    An option that returns to its default only loses the words that an earlier variant gave it.
    """
    old_labels, changed = _labels(old), [each for each in _labels(new) if _differ(old, new, each)]
    name = re.sub(r"\.\d{3}$", "", name) if changed else name  # Blender's number for a duplicate
    for option in changed:
        name, was_named = re.subn(rf" {re.escape(old_labels[option])}(?= |$)", "", name)
        label, is_back = (
            _labels(new)[option],
            option == "mirror" or not _differ(_PLAIN, new, option),
        )
        if not (was_named and is_back) and f" {label} " not in f"{name} ":
            name += f" {label}"
    return name


def _differ(first: Keying, second: Keying, option: str) -> bool:
    return getattr(first, option) != getattr(second, option)
