"""How an option is declared and checked, and how its declaration is read back."""

import inspect
import textwrap
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from types import NoneType, UnionType
from typing import Any, ClassVar, Literal, Self, TypeVar, Union, get_args, get_origin

from pydantic import BaseModel, ConfigDict, Field, ValidationError
from pydantic.fields import FieldInfo

from detect.errors import InputError
from detect.messages import KEYWORDS, Message, OptionName

REQUIRED: Any = ...
# The titles under which options are listed. Each group of options names one as its `heading`.
HEADINGS = [
    "Options",
    "Benchmark",
    "Columns",
    "Audit",
    "Measure",
    "Detector",
    "Verdict",
    "Budget",
    "Explainers",
    "Search",
    "Reading the table",
]
Function = TypeVar("Function", bound=Callable[..., Any])
# An option is usually both a flag and a keyword. An "argument" is given on the command line without a flag.
Form = Literal["flag and keyword", "flag", "keyword", "argument"]


def option(
    default: Any,
    placeholder: str,
    help: str,
    *,
    form: Form = "flag and keyword",
    flag: str = "",
    keyword: str = "",
    default_words: str = "",
    see: str = "",
    **limits: Any,
) -> Any:
    """Declare an option, as the value of a field of an `Options` class. The field's annotation is its type.

    Args:
        default: Its value unless one is given, or `REQUIRED`. A new option must default to what was done without it,
            since results that are saved already do not record it.
        placeholder: What stands for its value in `--help`, such as "COL". A switch has none.
        help: What it does, in a sentence or two. Another option is named as in a `Message`: `{--max-depth}`.
        form: Whether it is a flag, a keyword or both.
        flag: Its name on the command line, if that is not the field's name.
        keyword: Its name in Python, if that is not the field's name.
        default_words: What happens without it, if the default value does not say so.
        see: The page of the manual that says more.
        **limits: Pydantic's constraints on the value, such as `ge=1`.
    """
    details: dict[str, Any] = {
        "placeholder": placeholder,
        "form": form,
        "flag": flag,
        "keyword": keyword,
        "default_words": default_words,
        "see": see,
    }
    return Field(default, description=help, json_schema_extra=details, **limits)


@dataclass(frozen=True)
class Declared:
    """One option's declaration, as `option` describes it.

    Attributes:
        name: Its name with underscores.
        heading: The title of the group in which it was declared.
        value_type: `bool` for a switch, `list` for several values, or else the type of its one value.
    """

    name: str
    heading: str
    value_type: type
    default: Any
    help: Message
    placeholder: str
    form: Form
    flag: str
    keyword: str
    default_words: str
    see: str

    @property
    def default_text(self) -> str:
        """The default in words or as it would be typed; empty if there is nothing to say."""
        if self.default_words or self.default is False or self.default in (REQUIRED, None, "", []):
            return self.default_words
        values = self.default if isinstance(self.default, list) else [self.default]
        return ",".join(f"{value:g}" if isinstance(value, float) else str(value) for value in values)

    def describe(self) -> str:
        """The help and then the default, worded for the present audience."""
        return f"{self.help} Default: {self.default_text}." if self.default_text else str(self.help)


class Options(BaseModel):
    """A group of options, and their checked values. Groups are combined by inheriting from several."""

    # Pydantic before 2.10 would warn of any option whose name starts with `model_`.
    model_config = ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True, protected_namespaces=()
    )
    heading: ClassVar[str] = "Options"

    @classmethod
    def of(cls, **values: Any) -> Self:
        """Check these values, where None means the default. Raises an InputError that names the first bad one."""
        try:
            return cls(**{name: value for name, value in values.items() if value is not None})
        except ValidationError as error:
            raise InputError(cls._refusal(error.errors()[0])) from None

    @classmethod
    def checked_from(cls, arguments: Mapping[str, Any]) -> Self:
        """Check this group's options among all the arguments of a public function."""
        return cls.of(**{name: arguments[name] for name in cls.model_fields if name in arguments})

    @classmethod
    def declared(cls) -> list[Declared]:
        """Each option of this class, in the order of `HEADINGS`."""
        # An option that a command declares again stays under the heading of the group that first declared it.
        headings: dict[str, str] = {}
        for group in cls.__mro__:
            for name in inspect.get_annotations(group):
                if name in cls.model_fields and (name not in headings or "heading" in vars(group)):
                    headings[name] = vars(group).get("heading", Options.heading)
        in_order = sorted(headings, key=lambda name: HEADINGS.index(headings[name]))
        return [_read_declaration(name, headings[name], cls.model_fields[name]) for name in in_order]

    @classmethod
    def flags(cls) -> list[Declared]:
        """The declared options that the command line takes."""
        return [declared for declared in cls.declared() if declared.form != "keyword"]

    @classmethod
    def check_flags(cls, flags: Mapping[str, Any]) -> None:
        """Raise InputError if these flags cannot go together. It is for rules on those that no function is given."""

    def is_default(self, name: str) -> bool:
        return getattr(self, name) == type(self).model_fields[name].default

    def __repr_args__(self) -> list[tuple[str, Any]]:
        """Pydantic's `repr` shows only the options that are not at their defaults."""
        return [(name, value) for name, value in self if not self.is_default(name)]

    @classmethod
    def _refusal(cls, error: Any) -> Message:
        """One of Pydantic's errors as a message of ours."""
        cause = error.get("ctx", {}).get("error")
        if isinstance(cause, InputError):
            return cause.message
        name = str(error["loc"][0])
        named = OptionName(name)
        if error["type"] == "extra_forbidden":
            return Message("no-such-option", "There is no option {name!r} here.", name=name)
        if error["type"] == "missing":
            purpose = _read_declaration(name, "", cls.model_fields[name]).help
            return Message("option-needed", "Give {option}. {purpose}", option=named, purpose=purpose)
        if cause is not None:
            return Message("bad-option", "{option}: {cause}.", option=named, cause=str(cause))
        rule = error["msg"].removeprefix("Input ")
        return Message("bad-option", "{option} {rule}, not {value!r}.", option=named, rule=rule, value=error["input"])


def _read_declaration(name: str, heading: str, field: FieldInfo) -> Declared:
    details: Any = field.json_schema_extra
    spellings = {
        "flag": details["flag"] or name.replace("_", "-"),
        "keyword": details["keyword"] or KEYWORDS.get(name, name),
    }
    return Declared(
        name=name,
        heading=heading,
        value_type=_value_type(field.annotation),
        default=REQUIRED if field.is_required() else field.default,
        help=Message("help", field.description or ""),
        **details | spellings,
    )


def _value_type(annotation: Any) -> type:
    """The plain type behind an annotation such as `Annotated[list[str], ...] | None`."""
    origin = get_origin(annotation)
    if origin is None:
        return annotation
    if origin is list:
        return list
    if origin is Literal:
        return str
    members = get_args(annotation)
    if origin in (Union, UnionType):
        members = tuple(member for member in members if member is not NoneType)
    return _value_type(members[0])


def with_parameters(options: type[Options]) -> Callable[[Function], Function]:
    """A decorator that completes a docstring's `Args` with the help of each declared option that it lacks."""

    def complete(function: Function) -> Function:
        manual = inspect.cleandoc(function.__doc__ or "")
        next_heading = "\n\nAttributes:" if inspect.isclass(function) else "\n\nReturns:"
        description, heading, rest = manual.partition(next_heading)
        by_keyword = {declared.keyword: declared for declared in options.declared()}
        lines = [description]
        for keyword in inspect.signature(function).parameters:
            if keyword in by_keyword and f"\n    {keyword}:" not in description:
                text = f"{keyword}: {by_keyword[keyword].describe()}"
                lines.append(textwrap.fill(text, 116, initial_indent=" " * 4, subsequent_indent=" " * 8))
        function.__doc__ = "\n".join(lines) + heading + rest
        return function

    return complete
