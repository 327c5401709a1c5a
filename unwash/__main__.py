"""`python -m unwash`."""

from unwash.cli import main

if __name__ == "__main__":
    main()
