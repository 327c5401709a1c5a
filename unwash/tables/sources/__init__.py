"""The first step: a library reads a file or a Python object into typed columns, with whatever it declares."""
