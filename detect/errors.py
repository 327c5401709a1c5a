"""The two ways in which unwash refuses to give a number."""


class InputError(ValueError):
    """The data or an option cannot be used as it stands. The message names the cause and the remedy."""


class ProofViolation(RuntimeError):
    """A model lies outside a bound that covers it. That is a bug in unwash, and no result is given."""
