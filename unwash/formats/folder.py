"""Write a result's files whole or not at all, and touch no file that unwash did not write."""

import hashlib
import json
import os
import shutil
import signal
import tempfile
import threading
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path, PurePosixPath

from detect.errors import InputError

MANIFEST = ".unwash-files.json"  # the names and hashes of what was written here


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


def write_folder(folder: Path, files: Mapping[str, bytes]) -> None:
    """Replace the earlier result, if there is one. The files are put in place in their order."""
    try:
        fresh = {name: content for name, content in files.items() if not _holds(inside(folder, name), content)}
        check_writable(folder, fresh)
        earlier = _written(folder)
        manifest = json.dumps({name: _digest(content) for name, content in files.items()}).encode()
        folder.mkdir(parents=True, exist_ok=True)
        with _staging(folder) as stage:
            staged = {MANIFEST: manifest, **fresh}
            for number, content in enumerate(staged.values()):
                _write(stage / str(number), content)
            with _uninterrupted():
                _swap(folder, stage, list(staged))
                for name in earlier.keys() - files.keys():
                    with suppress(OSError, InputError):
                        if _digest((path := inside(folder, name)).read_bytes()) == earlier[name]:
                            path.unlink()
    except OSError as error:
        raise InputError(
            f"Cannot write to {folder}: {error.strerror or error}. Any earlier result is intact."
        ) from None


def write_file(path: Path, content: bytes) -> None:
    """One file, whole or not at all."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with _staging(path.parent) as stage:
            _write(stage / "new", content)
            (stage / "new").replace(path)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror or error}.") from None


def _swap(folder: Path, stage: Path, names: list[str]) -> None:
    """Rename the staged files into place, and undo that if one fails."""
    done: list[tuple[Path, Path]] = []
    try:
        for number, name in enumerate(names):
            target, backup = inside(folder, name), stage / f"{number}.old"
            target.parent.mkdir(exist_ok=True)
            if target.exists():
                shutil.copy2(target, backup)
            (stage / str(number)).replace(target)
            done.append((target, backup))
    except BaseException:
        for target, backup in reversed(done):
            if backup.exists():
                backup.replace(target)
            else:
                target.unlink()
        raise


def _write(path: Path, content: bytes) -> None:
    with path.open("wb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())


def _holds(path: Path, content: bytes) -> bool:
    return path.is_file() and path.stat().st_size == len(content) and path.read_bytes() == content


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def _written(folder: Path) -> dict[str, str]:
    try:
        manifest = json.loads(inside(folder, MANIFEST).read_bytes())
    except (OSError, ValueError):
        return {}
    return manifest if isinstance(manifest, dict) else {}


@contextmanager
def _staging(folder: Path) -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix=".unwash-", dir=folder, ignore_cleanup_errors=True) as stage:
        yield Path(stage)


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
