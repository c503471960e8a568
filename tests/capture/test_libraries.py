"""What the user is told when a library cannot be loaded."""

import sys
from importlib import import_module

import pytest

from solocap.blender_addon.system import libraries
from solocap.core.errors import SolocapError


def failure(name, source, tmp_path, monkeypatch):
    """The message for a library of this name whose code is `source`."""
    (tmp_path / f"{name}.py").write_text(source)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delitem(sys.modules, name, raising=False)
    with pytest.raises(SolocapError) as raised, libraries.explaining_imports():
        import_module(name)
    return str(raised.value)


@pytest.mark.parametrize(
    ("system", "need"),
    [("win32", "Media Feature Pack"), ("darwin", "macOS 15.2"), ("linux", "glibc 2.28")],
)
def test_a_library_that_the_system_refuses_names_its_needs(system, need, tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "platform", system)
    message = failure("cv2", "raise ImportError('no such\\nsymbol')", tmp_path, monkeypatch)
    assert message.startswith("OpenCV cannot be loaded (no such symbol)")
    assert need in message


def test_a_library_that_loads_its_parts_with_ctypes_is_explained_too(tmp_path, monkeypatch):
    source = "import ctypes; ctypes.CDLL('./absent-part')"
    message = failure("ai_edge_litert", source, tmp_path, monkeypatch)
    assert message.startswith("LiteRT cannot be loaded")
    assert "absent-part" in message


def test_a_missing_module_is_not_blamed_on_the_system(tmp_path, monkeypatch):
    message = failure("av", "import absent_module", tmp_path, monkeypatch)
    assert message.startswith("PyAV cannot be loaded (No module named 'absent_module'); install")


def test_an_error_about_a_file_passes_unchanged(tmp_path):
    with pytest.raises(FileNotFoundError), libraries.explaining_imports():
        (tmp_path / "absent").read_bytes()


def test_an_old_runtime_is_refused_before_it_can_crash(monkeypatch):
    monkeypatch.setattr(libraries, "_loaded_runtime", lambda: (14, 29))
    with pytest.raises(SolocapError, match=r"has 14\.29; install .* Redistributable"):
        libraries.require_runtime()
