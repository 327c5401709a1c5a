"""Write the manual's page of options from their declarations: `python -m unwash.cli.reference > docs/options.md`."""

from collections.abc import Iterator

from detect.messages import speaking_to
from unwash.commands import COMMANDS
from unwash.options.declaration import HEADINGS, REQUIRED, Declared

INTRODUCTION = """\
# Options

<!-- Generated from unwash/options/ by unwash/cli/reference.py. Edit the declarations, and not this page. -->

This page lists every option and the commands that take it. An option has the same name everywhere: the flag
`--max-depth 3` is `max_depth=3` in Python, and `max-depth = 3` in a [config file](commands.md#a-file-of-flags).
A command's `--help` lists only its own options. The [glossary](glossary.md) defines the terms."""


def reference_page() -> str:
    """The page as Markdown, with a table for each group of options."""
    # A row is an option's flag, meaning and default. Commands that declare an option differently get a row each.
    commands_by_row: dict[str, dict[tuple[str, ...], list[str]]] = {heading: {} for heading in HEADINGS}
    with speaking_to("shell"):
        for command in COMMANDS:
            for declared in command.options_class.declared():
                if declared.form != "argument":
                    rows = commands_by_row[declared.heading]
                    rows.setdefault(_row(declared), []).append(command.name)
    sections = [INTRODUCTION]
    for heading, rows in commands_by_row.items():
        sections.append("\n".join([f"## {heading}", "", *_table(rows)]))
    return "\n\n".join(sections) + "\n"


def _row(declared: Declared) -> tuple[str, ...]:
    name = f"`--{declared.flag} {declared.placeholder}".strip() + "`"
    if declared.form == "keyword":
        name = f"`{declared.keyword}`, in Python alone"
    elif declared.form == "flag":
        name += ", not in Python"
    elif declared.keyword != declared.name:
        name += f", in Python `{declared.keyword}`"
    meaning = f"{declared.help} [More]({declared.see})." if declared.see else str(declared.help)
    return name, meaning, "It must be given." if declared.default is REQUIRED else declared.default_text


def _table(rows: dict[tuple[str, ...], list[str]]) -> Iterator[str]:
    yield "| Option | Meaning | Default | Commands |"
    yield "| --- | --- | --- | --- |"
    for row, commands in sorted(rows.items()):
        yield "| " + " | ".join([*row, _takers(commands)]) + " |"


def _takers(commands: list[str]) -> str:
    """The commands that take an option, or those that do not if they are fewer."""
    others = [command.name for command in COMMANDS if command.name not in commands]
    if not others:
        return "All"
    if len(others) < len(commands):
        return "All but " + ", ".join(others)
    return ", ".join(commands)


if __name__ == "__main__":
    print(reference_page(), end="")
