"""Options that several commands share."""

import argparse
from collections.abc import Collection
from dataclasses import fields
from pathlib import Path
from typing import Any

from ..settings import DESCRIPTIONS, Settings


def add_output(parser: argparse.ArgumentParser, *, default: str | None = None) -> None:
    """Add `-o` (as `args.output`) and `--overwrite`."""
    text = "the folder for the result" + (f" (default: {default})" if default else "")
    parser.add_argument(
        "-o", "--output", metavar="OUT", type=Path, default=default, required=not default, help=text
    )
    parser.add_argument("--overwrite", action="store_true", help="replace a result that is already there")


def add_series(parser: argparse.ArgumentParser) -> None:
    """Add `--series`."""
    parser.add_argument("--series", metavar="S", help="the series to read, where a DICOM folder has several")


def add_exports(parser: argparse.ArgumentParser) -> None:
    """Add the options that `chosen_exports` reads."""
    group = parser.add_argument_group("Output")
    group.add_argument(
        "--identified", action="store_true", help="name the patient and the study in the report"
    )
    group.add_argument("--stl", action="store_true", help="also write STL surfaces (needs VTK)")
    group.add_argument("--dicom-seg", action="store_true", help="also write a DICOM SEG (needs DICOM input)")
    group.add_argument(
        "--dicom-sr",
        action="store_true",
        help="also write the measurements as a DICOM structured report, with its DICOM SEG",
    )


def chosen_exports(args: argparse.Namespace) -> dict[str, bool]:
    """Return the keywords for `Findings.save`."""
    return {name: getattr(args, name) for name in ("overwrite", "identified", "stl", "dicom_seg", "dicom_sr")}


def add_settings(parser: argparse.ArgumentParser, groups: Collection[str] | None = None) -> None:
    """Add an option for each setting, or for those in some groups."""
    sections: dict[str, Any] = {}
    for setting in fields(Settings):
        about, option = DESCRIPTIONS[setting.name], setting.name.replace("_", "-")
        if groups is not None and about.group not in groups:
            continue
        if about.group not in sections:
            sections[about.group] = parser.add_argument_group(about.group)
        add = sections[about.group].add_argument
        if setting.type is bool:
            text = f"{about.help} Default: {'yes' if setting.default else 'no'}."
            add(f"--{option}", action=argparse.BooleanOptionalAction, default=setting.default, help=text)
        else:
            text = f"{about.help} Default: {setting.default}."
            add(
                f"--{option}",
                type=setting.type,
                default=setting.default,
                metavar="N" if about.limits else "M",
                help=text,
            )


def chosen_settings(args: argparse.Namespace) -> dict[str, Any]:
    """Return the settings as keywords, having refused any that are out of range."""
    chosen = {name: value for name, value in vars(args).items() if name in DESCRIPTIONS}
    Settings(**chosen)
    return chosen
