"""A Sphinx extension that lets the pages stay plain Markdown, with no directive that GitHub would show as code.

The sidebar is made from the sections of `index.md` and the pages that their tables list. The changelog, which lies
outside `docs/`, is brought into the site.
"""

import re
from pathlib import Path

from sphinx.application import Sphinx

CHANGELOG_LINK = "../CHANGELOG.md"
CHANGELOG_PAGE = "generated/changelog.md"
LISTED_PAGE = re.compile(r"^\| \[([^\]]+)\]\(([^)#]+)\.md\) \|", re.MULTILINE)


def setup(app: Sphinx) -> dict[str, bool]:
    app.connect("builder-inited", copy_changelog)
    app.connect("source-read", adapt_page)
    return {"parallel_read_safe": True}


def copy_changelog(app: Sphinx) -> None:
    docs = Path(app.srcdir)
    page = docs / CHANGELOG_PAGE
    page.parent.mkdir(exist_ok=True)
    changelog = (docs / CHANGELOG_LINK).read_text(encoding="utf-8")
    page.write_text(changelog.replace("](docs/", "](../"), encoding="utf-8")


def adapt_page(app: Sphinx, name: str, source: list[str]) -> None:
    """Change a page as it is read. Sphinx passes its text as the one item of `source`."""
    source[0] = source[0].replace(f"]({CHANGELOG_LINK}", f"]({CHANGELOG_PAGE}")
    if name == "index":
        source[0] += sidebar(source[0])


def sidebar(index: str) -> str:
    """A hidden table of contents for each section of the home page that lists pages."""
    lines = []
    for section in index.split("\n## ")[1:]:
        heading = section.splitlines()[0]
        entries = [f"{title} <{page}>" for title, page in LISTED_PAGE.findall(section)]
        if entries:
            lines += ["", "```{toctree}", ":hidden:", f":caption: {heading}", "", *entries, "```"]
    return "\n".join(lines)
