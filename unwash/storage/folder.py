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
from itertools import count
from pathlib import Path, PurePosixPath

from detect.errors import InputError
from unwash.files import write_through
from unwash.notices import Notices

RESULT_FILE = "result.json"
EXAMPLE_FILE = "synthetic-lending.csv"  # a later result may be about this table, so it is never cleared away
MANIFEST = ".unwash-files.json"  # the names and hashes of what was written here
UNFINISHED = ".unwash-unfinished.json"  # there during a save, with every hash that a file of ours may then have
STAGE, LOCK = ".unwash-stage", ".unwash.lock"

Move = tuple[Path, Path]


def inside(folder: Path, name: str) -> Path:
    """The path of a file that a result names. It must lie in the result's folder, with no link on the way."""
    parts = PurePosixPath(name).parts
    if not parts or len(name) > 200 or ".." in parts or name.startswith("/") or set(name) & set("\\:\0"):
        raise InputError(f"The result names a file outside its folder: {name[:200]!r}.")
    path = folder
    for part in parts:
        path = path / part
        if path.is_symlink():
            raise InputError(f"{path} is a link, which could lead outside the result's folder.")
    return path


def check_writable(folder: Path, names: Iterable[str]) -> None:
    """Refuse early if writing these would fail, or would replace somebody else's file."""
    existing = next(path for path in (folder, *folder.absolute().parents) if path.exists() or path.is_symlink())
    if not (existing.is_dir() and os.access(existing, os.W_OK | os.X_OK)):
        raise InputError(f"Cannot write to {folder}: {existing} is not a writable folder. Choose another --out.")
    ours = _written(folder)
    for name in names:
        path = inside(folder, name)
        if path.exists() and not (path.is_file() and name in ours):
            raise InputError(f"{path} exists, and unwash did not write it. Move it, or choose another --out.")


def check_finished(folder: Path) -> None:
    if (folder / UNFINISHED).exists():
        raise InputError(
            f"A save to {folder} was cut short, or is still under way, so some of its files may be missing. "
            "Run the command again."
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
            Notices().add(f"{path} was edited after unwash wrote it. Your version is now {copy}.")
    except OSError as error:
        raise InputError(
            f"Cannot write to {folder}: {error.strerror or error}. Any earlier result is intact."
        ) from None


def _plan(folder: Path, stage: Path, files: Mapping[str, bytes]) -> tuple[list[Move], list[Move]]:
    """Stage the new files. Returns the renames that make up the save, and those of them that keep a user's edit."""
    fresh, ours = _fresh(folder, files), _written(folder)
    check_writable(folder, fresh)
    numbers = count()

    def add(name: str, content: bytes) -> Move:
        write_through(staged := stage / str(next(numbers)), content)
        return staged, inside(folder, name)

    def remove(name: str) -> Move:
        return folder / name, stage / str(next(numbers))

    manifest = {name: _digest(content) for name, content in files.items()}
    outdated, edited = [], []
    for name in ours:
        if (name in fresh or name not in files) and (found := _digest_of(folder, name)):
            if name == EXAMPLE_FILE and name not in files:
                manifest[name] = ours[name][-1]
            elif found in ours[name]:
                outdated.append(name)
            else:
                edited.append((folder / name, free_name(folder / name, "edited")))
    possible = ours | {name: [*ours.get(name, []), digest] for name, digest in manifest.items()}
    # An edited result.json is gone for a moment. It was no longer ours, and the user has it under its new name.
    moves = [
        add(UNFINISHED, json.dumps(possible).encode()),
        *edited,
        *(add(name, fresh[name]) for name in fresh if "/" in name),
        *(remove(name) for name in outdated if "/" not in name and name != RESULT_FILE),
        *(add(name, fresh[name]) for name in sorted(fresh, key=RESULT_FILE.__ne__) if "/" not in name),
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
    with suppress(InputError):
        if (path := inside(folder, name)).is_file():
            return _digest(path.read_bytes())
    return None


def free_name(path: Path, label: str) -> Path:
    """A name beside this one, with the label in it, that no file has."""
    names = (path.with_stem(f"{path.stem}.{label}{f'-{number}' * (number > 1)}") for number in count(1))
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
    """A plain folder, whose files get the rights of the one around it. On Windows, those of `mkdtemp` would not."""
    # Killed saves leave theirs behind, which 0.1.0 gave eight random letters.
    for left in (folder / STAGE, *folder.glob(".unwash-????????")):
        shutil.rmtree(left, ignore_errors=True)
    (stage := folder / STAGE).mkdir()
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
    held: list[int] = []
    handlers = {kind: signal.signal(kind, lambda got, _: held.append(got)) for kind in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield
    finally:
        for kind, handler in handlers.items():
            signal.signal(kind, signal.SIG_DFL if handler is None else handler)
        for got in held:
            signal.raise_signal(got)
