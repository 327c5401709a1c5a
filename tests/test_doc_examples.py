"""Run the examples that show their output, page by page, and compare."""

import doctest
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.helpers import ROOT

EXAMPLE = re.compile(r"```(console|pycon)\n(.*?)```", re.DOTALL)
PAGES = [page for page in sorted(ROOT.glob("docs/*.md")) if EXAMPLE.search(page.read_text())]
FAILURE = r"Error:|Fault:|NOT verified|Check failed"
FIGURE = r"-?\d+\.\d+%?|\d+%"


def agrees(shown, output):
    """The words are the same but where there are three dots, and each figure is within 3% or one in its last digit."""
    pattern = r"\s+".join(
        ".*?".join(f"({FIGURE})".join(map(re.escape, re.split(FIGURE, part))) for part in word.split("..."))
        for word in shown.split()
    )
    found = re.fullmatch(pattern.replace(r"\s+.*?", ".*?").replace(r".*?\s+", ".*?"), output.strip(), re.DOTALL)
    figures = [figure.rstrip("%") for figure in re.findall(FIGURE, shown)]
    return found and all(
        float(seen.rstrip("%")) == pytest.approx(float(figure), 0.03, 1.01 * 10 ** -len(figure.partition(".")[2]))
        for figure, seen in zip(figures, found.groups(), strict=True)
    )


def test_a_wrong_word_or_figure_does_not_agree():
    shown = "...\nhides 69% of 0.2264.\n..."
    assert agrees(shown, "It passes, and\nhides  70% of 0.2271.")
    assert not any(agrees(shown, wrong) for wrong in ("hides 75% of 0.2264.", "shows 69% of 0.2264.", "hides 69%"))


def run(command, shown):
    if command.startswith("cat ") and not Path(command[4:]).exists():
        Path(command[4:]).write_text(shown)
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    environment = os.environ | {"PATH": path, "PYTHONUNBUFFERED": "1", "COLUMNS": "120"}
    finished = subprocess.run(
        ["bash", "-c", f"exec 2>&1; {command}"], env=environment, capture_output=True, text=True, check=False
    )
    # Three dots match anything, an error too. So a command may fail only where the page shows that it does.
    assert finished.returncode == 0 or re.search(FAILURE, shown), f"$ {command}\n{finished.stdout}"
    return finished.stdout


def test_three_dots_do_not_stand_for_a_failure():
    with pytest.raises(AssertionError, match="There is no file"):
        run("unwash range gone.csv --decision a --sensitive b", "...\n")


@pytest.mark.slow
@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_examples_give_the_output_that_they_show(page):
    names = {}
    for language, code in EXAMPLE.findall(page.read_text()):
        if language == "pycon":
            example = doctest.DocTestParser().get_doctest(code, names, page.name, str(page), 0)
            outcome = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS).run(example, clear_globs=False)
            assert outcome.attempted and not outcome.failed
            names = example.globs
            continue
        for step in re.split(r"^\$ ", code, flags=re.M)[1:]:
            command, shown = step.split("\n", 1)
            output = run(command, shown)
            assert agrees(shown, output), f"$ {command}\n{output}"
