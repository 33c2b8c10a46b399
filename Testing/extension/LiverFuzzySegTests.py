"""All the tests that run in Slicer, under the one name that its runner takes."""

from pathlib import Path

FILES = sorted(Path(__file__).resolve().parent.glob("*/LiverFuzzySeg*Test.py"))


def load_tests(loader, suite, _pattern):
    for file in FILES:
        suite.addTests(loader.discover(str(file.parent), file.name, str(file.parent)))
    return suite
