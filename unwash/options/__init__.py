"""Every option, declared once with its type, default and help.

The flags, the keys of a config file, the reference page and the docstrings' lists of parameters are all made from
these declarations. `declaration.py` has the mechanism, `groups.py` the options that commands share, and `commands.py`
the options of each command. None of them imports NumPy or pandas at once, so that a command's `--help` is quick.
"""
