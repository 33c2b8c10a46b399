"""Visible text can be extracted for translation."""

import ast

import library_texts


def test_every_label_of_the_library_is_marked():
    from LiverFuzzySegUI.library_texts import MARKED

    assert list(MARKED) == library_texts.texts(), "run: python Testing/extension/library_texts.py"


def test_only_literals_are_marked():
    """Slicer's tools read the source, so they miss `_(variable)`."""
    missed = [
        f"{path.name}:{node.lineno}"
        for path in library_texts.FILE.parents[1].rglob("*.py")
        if path != library_texts.FILE
        for node in ast.walk(ast.parse(path.read_bytes()))
        if isinstance(node, ast.Call)
        and ast.unparse(node.func) == "_"
        and not isinstance(node.args[0], ast.Constant)
    ]
    assert missed == []
