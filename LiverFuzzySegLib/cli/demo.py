"""Run the main job on a generated phantom in three phases, and compare the result with its known truth."""

import argparse

from ..settings import CLUSTERING
from . import options
from .terminal import terminal_progress


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_output(parser, default="liverfuzzyseg-demo")
    options.add_settings(parser, [CLUSTERING])


def run(args: argparse.Namespace) -> None:
    from ..phantom.study import make_study
    from ..pipeline import segment
    from ..report.folder import check_free
    from .summary import print_summary

    settings = options.chosen_settings(args)
    check_free(args.output, args.overwrite, [])
    with terminal_progress() as progress:
        progress("Generating the phantom", 0)
        phantom, phases = make_study()
        findings = segment(phantom.ct, progress=progress, phases=phases, **settings)
        findings.save(args.output, overwrite=args.overwrite)
    truth = phantom.findings()
    print(
        f"The phantom has a liver of {truth.organ.volume_ml:.0f} ml and {len(truth.lesions)} lesions. Found:"
    )
    print_summary(findings, args.output)
