"""Where text for a person goes."""

from rich.console import Console


def console(*, stderr: bool = False) -> Console:
    """Users' text is never read as markup. Output that goes to a file is not wrapped to a screen's width."""
    made = Console(stderr=stderr, markup=False, highlight=False, emoji=False)
    if not made.is_terminal:
        made.width = 200
    return made
