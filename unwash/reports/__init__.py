"""Results as reports. Each command has a module here that turns its result into one list of blocks.

`terminal.py` and `pages/` render any such list. `wording/` has the sentences and tables that reports share, and
`plots/` the pictures. A result is imported here only to annotate types, since the commands import these modules.
"""
