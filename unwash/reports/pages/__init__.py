"""Render a report as HTML: a page that stands alone, or a notebook's output.

Everything but our own pictures is escaped, and has its control characters spelt out.
"""

import base64
import hashlib
import re
from collections.abc import Mapping, Sequence
from functools import cache
from importlib.resources import files

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from unwash.notices import printable
from unwash.reports.blocks import Block, Chooser, Headline, every_block, in_brief
from unwash.reports.pages.views import Views, fullest_page


def page(blocks: Sequence[Block], svg_by_name: Mapping[str, bytes]) -> str:
    """The full report. `svg_by_name` has each of its pictures, drawn."""
    headline = next((block for block in every_block(blocks) if isinstance(block, Headline)), None)
    pictures = {name: _inline(svg, name) for name, svg in svg_by_name.items()}
    context = {"blocks": blocks, "headline": headline, "pictures": pictures}
    template = _environment().get_template("page.html")
    chooser = next((block for block in every_block(blocks) if isinstance(block, Chooser)), None)
    if chooser is None:
        return template.render(context, script=None)

    macros = _environment().get_template("blocks.html").make_module(context)
    render_blocks = vars(macros)["render"]
    script = _script() if chooser.controls else None

    def with_views(views: Views) -> str:
        return template.render(context, script=script, views=views)

    return fullest_page(chooser, lambda block: str(render_blocks([block], "h3")), with_views)


def notebook_view(blocks: Sequence[Block]) -> str:
    """The report in brief."""
    return _environment().get_template("notebook.html").render(blocks=in_brief(blocks), headline=None, pictures={})


@cache
def _script() -> dict[str, str]:
    """The script that works a chooser, and the hash by which the page allows it and no other."""
    source = files("unwash.reports").joinpath("templates", "chooser.js").read_text(encoding="utf-8")
    digest = hashlib.sha256(source.encode()).digest()
    return {"source": Markup(source), "sha256": base64.b64encode(digest).decode()}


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
