"""`unwash report`: draw a saved result's page afresh."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from detect.errors import InputError
from detect.messages import Message
from detect.progress import uncounted_stage
from unwash.commands.loading import open_result
from unwash.commands.progress import showing_progress
from unwash.files import write_file
from unwash.notices import Notices
from unwash.options.commands import ReportOptions
from unwash.options.declaration import with_parameters
from unwash.options.values import PathLike
from unwash.reports.blocks import Paragraph
from unwash.reports.files import draw_files
from unwash.reports.terminal import show
from unwash.storage.folder import free_name
from unwash.storage.loading import ResultFolder


@with_parameters(ReportOptions)
@showing_progress()
def report(folder: PathLike, out: PathLike) -> Path:
    """Write the page of a saved result that has one, in this release's words.

    The page says what `result.json` says. Only `verify` checks that.

    Args:
        folder: The result's folder, of this release or an earlier one.

    Returns:
        The path of the page.

    Example:
        >>> table = unwash.datasets.synthetic_lending()
        >>> unwash.calibrate(table, "approved", sensitive_features="group", explainer="logistic").save("tests")
        >>> unwash.report("tests", "fresh.html").is_file()
        True
    """
    opened = open_result(ResultFolder(folder))
    result = opened.result
    path = Path(out)
    page_names = [name for name in result.FILES if name.endswith(".html")]
    if not page_names:
        raise InputError(
            Message(
                "no-page",
                "A {kind} result has no page. Those of audit, range, robustness, calibrate, explain, explore, "
                "alternatives and bench have one.",
                kind=result.kind,
            )
        )
    if path.suffix.lower() not in (".html", ".htm") or path.is_dir():
        raise InputError(
            Message("bad-option", "{--out} must be a file whose name ends in .html, and {path} is not.", path=path)
        )
    try:
        (page,) = draw_files(result, opened.content, page_names).values()
    except (
        ArithmeticError,
        AssertionError,
        AttributeError,
        LookupError,
        StopIteration,
        TypeError,
        ValueError,
    ) as error:
        # Nothing has checked that the fields of this file agree with one another, as the wording takes them to.
        raise InputError(
            Message(
                "inconsistent-result",
                "No page can be drawn from {path}. `verify` will say what is wrong with it; if that finds no fault, "
                "this is a bug in unwash.",
                path=opened.folder.result_file,
            )
        ) from error
    notices = Notices()
    if path.is_file() and path.read_bytes() != page:
        kept = free_name(path, "earlier")
        write_file(kept, path.read_bytes())
        notices.add(Message("page-kept", "{path} held another page, which is now {kept}.", path=path, kept=kept))
    write_file(path, page)
    for warning in result.warnings_on_age():
        notices.add(Message("run-again", "{warning}", warning=warning))
    return path


def from_the_shell(arguments: dict[str, Any], flags: Mapping[str, Any]) -> None:
    with uncounted_stage("Drawing the page"):
        page = report(**arguments)
    show([Paragraph(f"Wrote {page}. It says what result.json says, and nothing was checked.")])
