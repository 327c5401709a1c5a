"""`unwash.report`: draw a saved result's page afresh."""

import os
from pathlib import Path

from detect.errors import InputError
from unwash.files import write_file
from unwash.notices import Notices
from unwash.present.companions import COMPANIONS, draw_companions
from unwash.present.sentences import warnings_on_age
from unwash.storage.folder import RESULT_FILE, free_name
from unwash.storage.loading import Reader, result_folder


def report(folder: str | os.PathLike[str], out: str | os.PathLike[str]) -> None:
    """Write the page of a saved `robustness`, `calibrate` or `bench` result, in this release's words.

    The page says what `result.json` says. Only `verify` checks that.

    Args:
        folder: The result's folder, of this release or an earlier one.
        out: The HTML file to write. A different page that is there already is kept under another name.
    """
    reader, path = Reader(result_folder(folder)), Path(out)
    saved = reader.result()
    pages = [name for name in COMPANIONS[saved.kind] if name.endswith(".html")]
    if not pages:
        raise InputError(f"A {saved.kind} result has no page. Those of robustness, calibrate and bench have one.")
    if path.suffix.lower() not in (".html", ".htm") or path.is_dir():
        raise InputError(f"--out must be a file whose name ends in .html, and {path} is not.")
    (page,) = draw_companions(saved, reader.contents[RESULT_FILE], pages).values()
    if path.is_file() and (earlier := path.read_bytes()) != page:
        write_file(kept := free_name(path, "earlier"), earlier)
        Notices().add(f"{path} held another page, which is now {kept}.")
    write_file(path, page)
    for warning in warnings_on_age(saved):
        Notices().add(warning)
