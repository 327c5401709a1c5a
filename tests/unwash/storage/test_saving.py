"""A save replaces our own files and no others, whole or not at all, however it ends."""

import errno
import os
import shutil
import signal
from concurrent.futures import ThreadPoolExecutor
from itertools import count
from pathlib import Path

import pytest

import unwash
from tests.helpers import loans, python, tree_of
from unwash.storage import folder


@pytest.fixture
def two_results():
    first, second = (
        unwash.gap_range(loans(), "approved", sensitive_features="sex", deltas=delta) for delta in (0.02, 0.2)
    )
    first.save("out")
    Path("out/notes.txt").write_text("mine")
    Path("out/models/mine.json").write_text("mine")
    return first, second


def test_a_new_result_replaces_only_our_own_files(two_results):
    _, second = two_results
    second.save("out")
    second.save("fresh")
    assert tree_of("out") == tree_of("fresh") | {"notes.txt": b"mine", "models/mine.json": b"mine"}
    Path("theirs").mkdir()
    Path("theirs/ranges.csv").write_text("theirs")
    with pytest.raises(unwash.InputError, match="unwash did not write it"):
        second.save("theirs")
    assert tree_of("theirs") == {"ranges.csv": b"theirs"}


@pytest.mark.parametrize("error", [OSError(errno.ENOSPC, "No space left on device"), KeyboardInterrupt()])
@pytest.mark.parametrize("step", [(folder, "write_and_sync"), (Path, "replace")])
@pytest.mark.parametrize("calls", [0, 5])
def test_a_failed_write_leaves_the_earlier_result(two_results, monkeypatch, error, step, calls):
    before, real, left = tree_of("out"), getattr(*step), iter(range(calls, -99, -1))

    def failing(*arguments):
        if next(left) == 0:
            raise error
        return real(*arguments)

    monkeypatch.setattr(*step, failing)
    with pytest.raises(unwash.InputError if isinstance(error, OSError) else KeyboardInterrupt):
        two_results[1].save("out")
    assert tree_of("out") == before


def test_ctrl_c_while_renaming_waits_for_the_whole_result(two_results, monkeypatch):
    swap = folder._swap
    monkeypatch.setattr(folder, "_swap", lambda *arguments: (signal.raise_signal(signal.SIGINT), swap(*arguments)))
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job starts with none
    with pytest.raises(KeyboardInterrupt):
        two_results[1].save("out")
    signal.signal(signal.SIGINT, handler)
    assert unwash.load_result("out") == two_results[1]


@pytest.mark.parametrize("name", ["ranges.csv", "result.json"])
def test_an_edit_to_a_file_of_ours_is_kept_and_announced(two_results, caplog, name):
    for result, text, copy in zip(two_results[::-1], ("one", "two"), (".edited.", ".edited-2."), strict=True):
        Path("out", name).write_text(text)
        result.save("out")
        assert Path("out", name.replace(".", copy)).read_text() == text and name.replace(".", copy) in caplog.text
        assert unwash.verify("out", loans()).ok and unwash.load_result("out") == result


def test_saves_to_one_folder_take_turns(two_results):
    versions = [result.files() for result in two_results]
    with ThreadPoolExecutor(4) as threads:
        list(threads.map(lambda files: folder.write_folder(Path("both"), files), versions * 10))
    assert {name: content for name, content in tree_of("both").items() if name[0] != "."} in versions


# Copies the folder `old` and saves the files of `new` over it, in a process that dies at step 1, then 2, and so on.
KILLED_SAVES = """
import itertools, os, shutil, sys
from pathlib import Path
import filelock
from unwash.storage.folder import write_folder

files = {path.relative_to("new").as_posix(): path.read_bytes() for path in Path("new").rglob("[!.]*.*")}
for step in itertools.count(1):
    if Path("old").exists():
        shutil.copytree("old", f"killed-{step}")
    if not os.fork():
        steps = itertools.count(1)
        def watch(event, arguments):
            changes = event in ("os.rename", "os.remove", "os.mkdir", "os.rmdir") or event == "open" and (
                arguments[2] & (os.O_WRONLY | os.O_RDWR))
            if changes and next(steps) == step:
                os.kill(os.getpid(), 9)
        sys.addaudithook(watch)
        write_folder(Path(f"killed-{step}"), files)
        os._exit(0)
    if os.wait()[1] != 9:
        break
"""


@pytest.mark.skipif(not hasattr(os, "fork"), reason="each save is killed in a forked process")
@pytest.mark.parametrize(("old", "new"), [("robustness", "range"), ("range", "robustness"), (None, "range")])
@pytest.mark.slow
def test_a_save_is_killed_at_each_of_its_steps(loans_csv, old, new):
    table = {"X": loans_csv, "decisions": "approved", "sensitive_features": "sex"}
    results = {
        "range": unwash.gap_range(**table, deltas=0.1, max_log_loss=0.4),
        "robustness": unwash.robustness(**table, delta=0.2, deltas=0.2),
    }
    results[new].save("new")
    if old:
        results[old].save("old")
    python("-c", KILLED_SAVES, check=True)
    files, seen = results["robustness"].files(), []
    folder.write_folder(Path("clean"), files)
    verified = {}
    for step in count(1):
        if not (out := Path(f"killed-{step}")).exists() and step > 1:
            break
        try:
            visible = frozenset(item for item in tree_of(out).items() if not item[0].startswith(folder.STAGE))
            if visible not in verified:
                verified[visible] = unwash.verify(out, loans_csv).faults
            assert verified[visible] == []
            seen.append(unwash.load_result(out).kind)
        except unwash.InputError as error:
            assert "cut short" in str(error) or not (old or list(out.rglob("[!.]*.*")))
            seen.append("cut short")
        if old:
            assert unwash.load_result(out) in results.values()
        folder.write_folder(out, files)
        assert tree_of(out) == tree_of("clean") and not (out / folder.STAGE).exists()
        shutil.rmtree(out)
    assert set(seen) == {old or "cut short", "cut short", new} and len(seen) > 25


def test_saved_files_get_the_usual_rights_and_no_folder_is_made_private(two_results, monkeypatch):
    """Windows gives files the rights of the folder in which they were made, and `mkdtemp` makes that private."""
    modes, mkdir = [], os.mkdir
    monkeypatch.setattr(os, "mkdir", lambda path, mode=0o777: (modes.append(mode), mkdir(path, mode)))
    two_results[0].save("fresh")
    assert set(modes) == {0o777}
    assert Path("fresh/result.json").stat().st_mode == Path("out/notes.txt").stat().st_mode


def test_a_result_given_in_place_of_its_folder_is_told_to_be_saved(two_results):
    with pytest.raises(unwash.InputError, match=r"not a RangeResult\. A result's `save` writes one"):
        unwash.verify(two_results[0], loans())
