"""Fill a template. Everything but our own pictures is escaped, and has its control characters spelt out."""

import re
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from unwash.notices import printable
from unwash.present.numbers import count, number


def fill(template: str, **values: Any) -> str:
    loader = PackageLoader("unwash.present.report", "templates")
    environment = Environment(
        loader=loader,
        autoescape=True,
        undefined=StrictUndefined,
        finalize=lambda value: printable(value) if type(value) is str else value,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"number": number, "count": count}
    return environment.get_template(template).render(values)


def inline(svg: bytes, prefix: str) -> Markup:
    """A picture as part of a page. Its text is escaped already; its ids get a prefix, as they share the page."""

    def rewrite(tag: re.Match[str]) -> str:
        bare = re.sub(r' xmlns(:\w+)?="[^"]*"', "", tag[0])
        return re.sub(r'( id="|href="#|url\(#)', rf"\g<1>{prefix}-", bare)

    text = svg.decode()
    return Markup(re.sub(r"<[^>]*>", rewrite, text[text.index("<svg") :]))
