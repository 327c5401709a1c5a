"""Render a report as HTML: a page that stands alone, or a notebook's output.

Everything but our own pictures is escaped, and has its control characters spelt out.
"""

import re
from collections.abc import Mapping, Sequence
from functools import cache

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from unwash.notices import printable
from unwash.reports.blocks import Block, Headline, every_block, in_brief


def page(blocks: Sequence[Block], svg_by_name: Mapping[str, bytes]) -> str:
    """The full report. `svg_by_name` has each of its pictures, drawn."""
    headline = next((block for block in every_block(blocks) if isinstance(block, Headline)), None)
    pictures = {name: _inline(svg, name) for name, svg in svg_by_name.items()}
    return _environment().get_template("page.html").render(blocks=blocks, headline=headline, pictures=pictures)


def notebook_view(blocks: Sequence[Block]) -> str:
    """The report in brief."""
    return _environment().get_template("notebook.html").render(blocks=in_brief(blocks), headline=None, pictures={})


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("unwash.reports", "templates"),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=lambda value: printable(value) if type(value) is str else value,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["class_name"] = lambda block: type(block).__name__
    return environment


def _inline(svg: bytes, prefix: str) -> Markup:
    """A picture as part of a page. Its text is escaped already; its ids get a prefix, as they share the page."""

    def rewrite(tag: re.Match[str]) -> str:
        without_namespaces = re.sub(r' xmlns(:\w+)?="[^"]*"', "", tag[0])
        return re.sub(r'( id="|href="#|url\(#)', rf"\g<1>{prefix}-", without_namespaces)

    text = svg.decode()
    return Markup(re.sub(r"<[^>]*>", rewrite, text[text.index("<svg") :]))
