"""The first step: read a file or a Python object into typed columns, with whatever it declares of them."""
