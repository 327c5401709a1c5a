"""The means by which `verify` reads a saved result's evidence back, with no search and no solver.

A result's `derive_again` is handed a `Verifier`. From that it gets the table as its maker read it, and its own saved
models and certificates, scored and evaluated afresh. Each fault, and all that cannot be checked, goes in the `Ledger`.
"""
