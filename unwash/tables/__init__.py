"""From the user's table to a suing set, in three steps and three forms.

`sources` reads any file or Python object into a `Table`. `meaning` gives its columns their roles and collects the
questions, in a `Meaning`. `audit_table` encodes that as numbers, in an `AuditTable`.
"""
