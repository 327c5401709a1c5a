"""Turn the user's table into a suing set, in three steps.

1. `sources` reads any file or Python object into a `Table`.
2. `meaning` gives the columns their roles and collects the questions, in a `Meaning`.
3. `audit_table` encodes that as numbers, in an `AuditTable`.
"""
