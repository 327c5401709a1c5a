"""Save a result's files so that a kill loses nothing, and touch no file that unwash did not write.

`result.json` is replaced in one rename. The files that it names lie in subfolders, and are named by their content, so
the new ones come before that and the old ones go after it. The files drawn from it go before and come after. So at
every moment the folder holds one whole result, and nothing that belongs to another can be taken for part of it.
"""

import hashlib
import json
import os
import shutil
import signal
import threading
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from itertools import chain, count
from pathlib import Path, PurePosixPath

from detect.errors import InputError
from detect.messages import Message
from unwash.files import write_and_sync
from unwash.notices import Notices

RESULT_FILE = "result.json"
EXAMPLE_FILE = "synthetic-lending.csv"  # a later result may be about this table, so it is never cleared away
MANIFEST = ".unwash-files.json"  # the names and hashes of what was written here
UNFINISHED = ".unwash-unfinished.json"  # there during a save, with every hash that a file of ours may then have
STAGE = ".unwash-stage"  # new files wait here, and so do copies of those that they replace
LOCK = ".unwash.lock"

Move = tuple[Path, Path]  # a file's path, and the path that it is renamed to


def inside(folder: Path, name: str) -> Path:
    """The path of a file that a result names. It must lie in the result's folder, with no link on the way."""
    parts = PurePosixPath(name).parts
    if not parts or len(name) > 200 or ".." in parts or name.startswith("/") or set(name) & set("\\:\0"):
        raise InputError(
            Message("outside-the-folder", "The result names a file outside its folder: {name!r}.", name=name[:200])
        )
    path = folder
    for part in parts:
        path = path / part
        if path.is_symlink():
            raise InputError(
                Message(
                    "outside-the-folder", "{path} is a link, which could lead outside the result's folder.", path=path
                )
            )
    return path


def check_writable(folder: Path, names: Iterable[str]) -> None:
    """Refuse early if writing these would fail, or would replace somebody else's file."""
    existing = next(path for path in (folder, *folder.absolute().parents) if path.exists() or path.is_symlink())
    if not (existing.is_dir() and os.access(existing, os.W_OK | os.X_OK)):
        raise InputError(
            Message(
                "cannot-write",
                "Cannot write to {folder}: {existing} is not a writable folder. Choose another folder.",
                folder=folder,
                existing=existing,
            )
        )
    written = _written(folder)
    for name in names:
        path = inside(folder, name)
        if path.exists() and not (path.is_file() and name in written):
            raise InputError(
                Message(
                    "foreign-file",
                    "{path} exists, and unwash did not write it. Move it, or choose another folder.",
                    path=path,
                )
            )


def check_finished(folder: Path) -> None:
    """Raise InputError if a save to this folder was begun and has not ended."""
    if (folder / UNFINISHED).exists():
        raise InputError(
            Message(
                "save-cut-short",
                "A save to {folder} was cut short, or is still under way, so some of its files may be missing. "
                "Run the command again.",
                folder=folder,
            )
        )


def write_folder(folder: Path, files: Mapping[str, bytes]) -> None:
    """Replace the earlier result, if there is one. Saves to one folder take turns."""
    from filelock import FileLock

    try:
        if not (folder / LOCK).exists():
            check_writable(folder, _fresh(folder, files))  # so that a refusal leaves not even a lock behind
        folder.mkdir(parents=True, exist_ok=True)
        with FileLock(inside(folder, LOCK)), _staging(folder) as stage:
            moves, edited = _plan(folder, stage, files)
            with _uninterrupted():
                _swap(stage, moves)
        for path, copy in edited:
            Notices().add(
                Message(
                    "edit-kept",
                    "{path} was edited after unwash wrote it. Your version is now {copy}.",
                    path=path,
                    copy=copy,
                )
            )
    except OSError as error:
        raise InputError(
            Message(
                "cannot-write",
                "Cannot write to {folder}: {cause}. Any earlier result is intact.",
                folder=folder,
                cause=error.strerror or str(error),
            )
        ) from None


def _plan(folder: Path, stage: Path, files: Mapping[str, bytes]) -> tuple[list[Move], list[Move]]:
    """Stage the new files. Returns the renames that make up the save, and those of them that keep a user's edit."""
    fresh = _fresh(folder, files)
    written = _written(folder)
    check_writable(folder, fresh)
    numbers = count()

    def add(name: str, content: bytes) -> Move:
        staged = stage / str(next(numbers))
        write_and_sync(staged, content)
        return staged, inside(folder, name)

    def remove(name: str) -> Move:
        return folder / name, stage / str(next(numbers))

    manifest = {name: _digest(content) for name, content in files.items()}
    outdated = []
    edited = []
    for name, known_digests in written.items():
        is_replaced_or_removed = name in fresh or name not in files
        digest = _digest_of(folder, name) if is_replaced_or_removed else None
        if digest is None:
            continue
        if name == EXAMPLE_FILE and name not in files:
            manifest[name] = known_digests[-1]
        elif digest in known_digests:
            outdated.append(name)
        else:
            edited.append((folder / name, free_name(folder / name, "edited")))
    possible_digests = written | {name: [*written.get(name, []), digest] for name, digest in manifest.items()}
    result_file_first = sorted(fresh, key=lambda name: name != RESULT_FILE)
    # An edited result.json is gone for a moment. It was no longer ours, and the user has it under its new name.
    moves = [
        add(UNFINISHED, json.dumps(possible_digests).encode()),
        *edited,
        *(add(name, fresh[name]) for name in fresh if "/" in name),
        *(remove(name) for name in outdated if "/" not in name and name != RESULT_FILE),
        *(add(name, fresh[name]) for name in result_file_first if "/" not in name),
        *(remove(name) for name in outdated if "/" in name and name not in fresh),
        add(MANIFEST, json.dumps(manifest).encode()),
        remove(UNFINISHED),
    ]
    return moves, edited


def _swap(stage: Path, moves: list[Move]) -> None:
    """Make these renames, and undo them if one fails."""
    done: list[tuple[Path, Path, Path]] = []
    try:
        for number, (source, target) in enumerate(moves):
            backup = stage / f"{number}.old"
            target.parent.mkdir(exist_ok=True)
            if target.exists():
                shutil.copy2(target, backup)
            source.replace(target)
            done.append((source, target, backup))
    except BaseException:
        for source, target, backup in reversed(done):
            if backup.exists():
                backup.replace(target)
            else:
                target.replace(source)
        raise


def _fresh(folder: Path, files: Mapping[str, bytes]) -> dict[str, bytes]:
    """The files that are not there as they are."""
    return {name: content for name, content in files.items() if _digest_of(folder, name) != _digest(content)}


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def _digest_of(folder: Path, name: str) -> str | None:
    """The hash of a file in the folder; None if there is no such plain file."""
    with suppress(InputError):
        path = inside(folder, name)
        if path.is_file():
            return _digest(path.read_bytes())
    return None


def free_name(path: Path, label: str) -> Path:
    """A name beside this one, with the label in it, that no file has."""
    labels = chain([label], (f"{label}-{number}" for number in count(2)))
    names = (path.with_stem(f"{path.stem}.{numbered}") for numbered in labels)
    return next(name for name in names if not os.path.lexists(name))


def _written(folder: Path) -> dict[str, list[str]]:
    """The files that unwash wrote here, each with the hashes that it may have, the latest last."""
    written: dict[str, list[str]] = {}
    for record in (MANIFEST, UNFINISHED):
        with suppress(OSError, ValueError, AttributeError, RecursionError):
            for name, digests in json.loads(inside(folder, record).read_bytes()).items():
                written.setdefault(name, []).extend(digests if isinstance(digests, list) and digests else [digests])
    return written


@contextmanager
def _staging(folder: Path) -> Iterator[Path]:
    """A folder to stage files in. Its files get the rights of `folder`, as on Windows those of `mkdtemp` would not."""
    stage = folder / STAGE
    shutil.rmtree(stage, ignore_errors=True)  # a save that was killed leaves one behind
    stage.mkdir()
    try:
        yield stage
    finally:
        shutil.rmtree(stage, ignore_errors=True)


@contextmanager
def _uninterrupted() -> Iterator[None]:
    """Hold back Ctrl-C and a polite kill for the moment in which files are renamed."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    held_back: list[int] = []

    def hold_back(number: int, _frame: object) -> None:
        held_back.append(number)

    handlers = {kind: signal.signal(kind, hold_back) for kind in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield
    finally:
        for kind, handler in handlers.items():
            signal.signal(kind, signal.SIG_DFL if handler is None else handler)
        for number in held_back:
            signal.raise_signal(number)
