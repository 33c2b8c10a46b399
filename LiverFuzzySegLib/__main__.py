"""`python -m LiverFuzzySegLib` is the `liverfuzzyseg` command."""

from .cli.program import run

if __name__ == "__main__":
    run()
