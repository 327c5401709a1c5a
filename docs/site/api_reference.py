"""A Sphinx extension that writes the API reference into `docs/generated/api/`, and lists it at the end of `api.md`.

Each name in the `__all__` of `unwash` and of `unwash.datasets` gets a page, as does each class of result. The records
that their fields and methods lead to share one more. Nothing is listed by hand, so a new name needs no line here.
"""

import dataclasses
import inspect
import re
import shutil
import typing
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

from pydantic import BaseModel
from sphinx.application import Sphinx
from sphinx.util.typing import stringify_annotation

import unwash
from unwash.commands import COMMANDS
from unwash.commands.base import Result
from unwash.options.declaration import Options

FOLDER = "generated/api"
PACKAGES = ("unwash", "adversary", "rashomon", "detect")
# The methods by which the rest of unwash words, saves and verifies a result. A user has no need of them.
HOOKS = {
    "blocks",
    "check_failures",
    "checked_again",
    "csv_table",
    "derive_again",
    "exit_status",
    "files",
    "judged",
    "report",
    "with_groups",
    "with_notices",
}
ATTRIBUTES_SECTION = re.compile(r"^Attributes:\n((?: .*\n?)+)", re.MULTILINE)
# One entry of that section: one or more names, a colon, and a description whose further lines are indented.
ATTRIBUTE = re.compile(r"^ {4}(\w+(?:,\s+\w+)*):\s+(.*(?:\n {5,}.*)*)", re.MULTILINE)


def setup(app: Sphinx) -> dict[str, bool]:
    app.connect("builder-inited", write_pages)
    app.connect("source-read", list_pages)
    # This must see a docstring before Napoleon, whose priority is 500, has turned it into reStructuredText.
    app.connect("autodoc-process-docstring", drop_attributes_section, priority=400)
    return {"parallel_read_safe": True}


def public_objects() -> dict[str, Any]:
    """Each public function and class, by the name under which users import it."""
    found = {}
    for module in (unwash, unwash.datasets):
        for name in module.__all__:
            if callable(value := getattr(module, name)):
                found[f"{module.__name__}.{name}"] = value
    return found


def reachable_classes() -> dict[str, type]:
    """The classes without a public name that users get from a public one, however many steps away, by full name."""
    public = list(public_objects().values())
    waiting = public + [command.result_class for command in COMMANDS if command.kind]
    seen = set()
    while waiting:
        value = waiting.pop()
        if value not in seen:
            seen.add(value)
            waiting += [cls for annotation in annotations_of(value) for cls in classes_in(annotation)]
    by_name = sorted(seen.difference(public), key=lambda cls: (cls.__name__, cls.__module__))
    return {f"{cls.__module__}.{cls.__name__}": cls for cls in by_name}


def annotations_of(value: Any) -> list[Any]:
    """The types of what a function returns, or of what the fields and methods of a class give."""
    if inspect.isclass(value):
        return [*fields_of(value).values(), *map(return_type, methods_of(value).values())]
    return [return_type(value)]


def return_type(function: Any) -> Any:
    return inspect.get_annotations(function).get("return")


def classes_in(annotation: Any) -> Iterator[type]:
    """Our classes in an annotation such as `list[Cell] | None`. Settings are left to the page of options."""
    if arguments := typing.get_args(annotation):
        for argument in arguments:
            yield from classes_in(argument)
    annotation = typing.get_origin(annotation) or annotation
    if inspect.isclass(annotation) and is_ours(annotation) and not issubclass(annotation, Options):
        yield annotation


def is_ours(value: Any) -> bool:
    return value.__module__.partition(".")[0] in PACKAGES


def our_bases(cls: type) -> list[type]:
    """The class and those of ours that it derives from, the most basic first."""
    return [base for base in reversed(cls.__mro__) if is_ours(base)]


def fields_of(cls: type) -> dict[str, Any]:
    """The type of each public field of a record, inherited ones included."""
    if dataclasses.is_dataclass(cls):
        hints = typing.get_type_hints(cls)
        types = {field.name: hints[field.name] for field in dataclasses.fields(cls)}
    elif issubclass(cls, BaseModel):
        types = {name: field.annotation for name, field in cls.model_fields.items()}
    else:
        types = {}
    return {name: annotation for name, annotation in types.items() if not name.startswith("_")}


def methods_of(cls: type) -> dict[str, Any]:
    """The function behind each method and property that is meant for users, inherited ones included."""
    found = {}
    for base in our_bases(cls):
        for name in vars(base):
            # Asking the class lets a descriptor, such as that of scikit-learn's `available_if`, give its function.
            member = getattr(base, name, None)
            if isinstance(member, property):
                member = member.fget
            elif isinstance(member, cached_property):
                member = member.func
            elif inspect.ismethod(member):
                member = member.__func__
            is_hook = issubclass(cls, Result) and name in HOOKS
            if inspect.isfunction(member) and is_ours(member) and not name.startswith("_") and not is_hook:
                found[name] = member
    return found


def descriptions_of(cls: type) -> dict[str, str]:
    """What the docstrings of a class and of its bases say of each attribute."""
    found = {}
    for base in our_bases(cls):
        for section in ATTRIBUTES_SECTION.findall(inspect.cleandoc(base.__doc__ or "")):
            for names, description in ATTRIBUTE.findall(section):
                for name in re.split(r",\s+", names):
                    found[name] = " ".join(description.split())
    return found


def drop_attributes_section(app: Sphinx, what: str, name: str, value: Any, options: Any, lines: list[str]) -> None:
    """`class_entry` lists the attributes, with their types and with those that are inherited."""
    if inspect.isclass(value):
        lines[:] = ATTRIBUTES_SECTION.sub("", "\n".join(lines)).split("\n")


def class_entry(name: str, cls: type) -> list[str]:
    fields = fields_of(cls)
    descriptions = descriptions_of(cls)
    methods = methods_of(cls)
    # Users never build a result or a record, so its constructor's signature would only repeat the fields.
    signature = "" if name in public_objects() else "()"
    lines = [f".. autoclass:: {name}{signature}", ""]
    for field in sorted(fields.keys() | descriptions.keys() - methods.keys()):
        lines.append(f"   .. attribute:: {field}")
        if field in fields:
            lines.append(f"      :type: {stringify_annotation(fields[field], 'smart')}")
        lines += ["", f"      {descriptions.get(field, '')}", ""]
    for method in sorted(methods):
        is_property = isinstance(inspect.getattr_static(cls, method), property | cached_property)
        lines += [f"   .. {'autoproperty' if is_property else 'automethod'}:: {method}", ""]
        lines += [f"      {descriptions.get(method, '')}", ""]
    return lines


def page(title: str, objects: dict[str, Any]) -> str:
    lines = [title, "=" * len(title), ""]
    for name, value in objects.items():
        lines += class_entry(name, value) if inspect.isclass(value) else [f".. autofunction:: {name}", ""]
    return "\n".join(lines)


def result_classes() -> dict[str, type]:
    return {name: cls for name, cls in reachable_classes().items() if issubclass(cls, Result)}


def write_pages(app: Sphinx) -> None:
    results = result_classes()
    records = {name: cls for name, cls in reachable_classes().items() if name not in results}
    pages = {name: page(name, {name: value}) for name, value in public_objects().items()}
    pages |= {name: page(cls.__name__, {name: cls}) for name, cls in results.items()}
    pages["records"] = page("Records inside results", records)

    folder = Path(app.srcdir, FOLDER)
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    for name, text in pages.items():
        (folder / f"{name}.rst").write_text(text, encoding="utf-8")


def list_pages(app: Sphinx, name: str, source: list[str]) -> None:
    """End `api.md` with a list of each sort of name, and put their pages below it in the sidebar."""
    if name != "api":
        return
    public = public_objects()
    sections = {
        "Functions": {name: value for name, value in public.items() if not inspect.isclass(value)},
        "Classes": {name: value for name, value in public.items() if inspect.isclass(value)},
        "Results": result_classes(),
    }
    lines = []
    for heading, objects in sections.items():
        lines += ["", f"## {heading}", ""]
        for full_name, value in objects.items():
            summary = " ".join(inspect.getdoc(value).split("\n\n")[0].split())
            lines.append(f"- []({FOLDER}/{full_name}.rst): {summary}")
    lines += ["", f"The cells, certificates and other parts of a result are under []({FOLDER}/records.rst)."]
    entries = [f"{FOLDER}/{full_name}" for objects in sections.values() for full_name in objects]
    lines += ["", "```{toctree}", ":hidden:", "", *entries, f"{FOLDER}/records", "```"]
    source[0] += "\n".join(lines)
