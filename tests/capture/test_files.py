"""Writing files: nothing incomplete takes a name, and no temporary folder is left."""

import os
import signal
import stat
import subprocess
import sys
from pathlib import Path

import pytest

from solocap.blender_addon.system.cleanup import remove_abandoned
from solocap.blender_addon.system.files import check_writable, replacing, replacing_all
from solocap.core.errors import SolocapError

WRITER = """
import select, sys
from pathlib import Path
from solocap.blender_addon.system.cleanup import handling_signals
from solocap.blender_addon.system.files import replacing
with handling_signals(interrupt=True), replacing(Path(sys.argv[1])) as partial:
    partial.write_text("theirs")
    print("writing", flush=True)
    # A signal that came just before one long read would be handled only after it.
    while not select.select([sys.stdin], [], [], 0.05)[0]:
        pass
"""


def write(path, text):
    with replacing(path) as partial:
        partial.write_text(text)


def start_writing(path):
    process = subprocess.Popen(
        [sys.executable, "-c", WRITER, path],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        # Background jobs ignore Ctrl+C, nohup ignores SIGHUP, and both hand that down.
        preexec_fn=lambda: [
            signal.signal(n, signal.SIG_DFL) for n in (signal.SIGINT, signal.SIGHUP)
        ],
    )
    assert process.stdout.readline() == b"writing\n"
    return process


@pytest.fixture
def old(tmp_path):
    (path := tmp_path / "a.txt").write_text("old")
    return path


@pytest.mark.parametrize(("name", "status"), [("SIGTERM", -15), ("SIGHUP", -1), ("SIGINT", 130)])
def test_a_signal_leaves_the_old_file_and_nothing_else(name, status, old):
    with start_writing(old) as process:
        process.send_signal(getattr(signal, name))
        assert process.wait() == status
    assert (list(old.parent.iterdir()), old.read_text()) == ([old], "old")


def test_a_later_run_clears_what_a_kill_left_and_spares_a_live_run(old):
    with start_writing(old) as live, start_writing(old.with_name("other.txt")) as killed:
        killed.kill()
        killed.wait()
        assert len(list(old.parent.iterdir())) == 3
        write(old, "ours")
        assert (len(list(old.parent.iterdir())), old.read_text()) == (2, "ours")
    assert (live.returncode, list(old.parent.iterdir()), old.read_text()) == (0, [old], "theirs")


def test_only_our_own_temporary_folders_are_ever_cleared(tmp_path):
    for name in (".solocap-notes", "mine"):
        (tmp_path / name).mkdir()
        (tmp_path / name / "kept").touch()
    (tmp_path / ".solocap-0123456789").symlink_to(tmp_path / "mine")
    remove_abandoned(tmp_path)
    assert (tmp_path / ".solocap-notes/kept").exists() and (tmp_path / "mine/kept").exists()


def test_a_replaced_file_keeps_its_link_and_its_permissions(old):
    old.chmod(0o640)
    (link := old.with_name("link.txt")).symlink_to(old)
    write(link, "new")
    assert (link.is_symlink(), old.read_text()) == (True, "new")
    assert stat.S_IMODE(old.stat().st_mode) == 0o640


def test_a_new_file_has_the_usual_permissions(old):
    write(new := old.with_name("new.txt"), "new")
    assert new.stat().st_mode == old.stat().st_mode


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (Path.mkdir, "it is a folder"),
        (os.mkfifo, "not a regular file"),
        (lambda path: path.symlink_to(path), "not a regular file"),
    ],
)
def test_only_a_regular_file_is_replaced(make, cause, tmp_path):
    make(path := tmp_path / "a.txt")
    with pytest.raises(SolocapError, match=cause):
        check_writable(path)


def test_files_that_belong_together_are_all_replaced_or_none(old):
    report = old.with_name("b.json")
    with (
        pytest.raises(SolocapError, match=r"b\.json: it came out incomplete"),
        replacing_all([old, report]) as partials,
    ):
        for partial in partials:
            partial.write_text('{"clips": [')
    assert (list(old.parent.iterdir()), old.read_text()) == ([old], "old")
