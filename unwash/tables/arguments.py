"""Options for the user to paste that one `OptionName` cannot spell: switches, repeated flags, several at once."""

from detect.messages import _AUDIENCE, OptionName


class Arguments:
    """Options with their values, as one value of a `Message`. True is a switch, and a list repeats its flag.

    Example:
        >>> print(Arguments(missing=["8", "9"], drop_missing=True))
        `missing=['8', '9'], drop_missing=True`

        In a shell that reads: --missing 8 --missing 9 --drop-missing
    """

    def __init__(self, **values: str | list[str] | bool) -> None:
        self.values = values

    def __str__(self) -> str:
        if _AUDIENCE.get() == "python":
            keywords = ", ".join(f"{name}={value!r}" for name, value in self.values.items())
            return f"`{keywords}`"
        flags = []
        for name, value in self.values.items():
            if isinstance(value, bool):
                flags.append(OptionName(name))
            elif isinstance(value, list):
                flags.extend(OptionName(name, item) for item in value)
            else:
                flags.append(OptionName(name, value))
        return " ".join(map(str, flags))


DROP_MISSING = Arguments(drop_missing=True)
PEOPLE_ONLY = Arguments(people_only=True)
