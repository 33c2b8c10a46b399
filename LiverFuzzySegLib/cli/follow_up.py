"""Find the lesions of an earlier scan on a later one, and report how they changed."""

import argparse
from pathlib import Path
from typing import Any

from . import segment


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("prior_ct", metavar="PRIOR_CT", type=Path, help="the earlier scan")
    parser.add_argument(
        "prior_segmentation",
        metavar="PRIOR_SEGMENTATION",
        type=Path,
        help="its reviewed result, or anything else that `measure` takes",
    )
    segment.add_arguments(parser)
    group = parser.add_argument_group("Follow-up")
    group.add_argument("--prior-series", metavar="S", help="like --series, for the earlier scan")
    group.add_argument("--prior-date", metavar="YYYY-MM-DD", help="of the earlier scan (default: from DICOM)")
    group.add_argument("--date", metavar="YYYY-MM-DD", help="of the later scan (default: from DICOM)")
    group.add_argument(
        "--same-patient", action="store_true", help="go on although the identifiers or the livers differ"
    )


def run(args: argparse.Namespace) -> None:
    from ..following import follow_up
    from ..io.findings import read_findings
    from ..io.stored import concerning

    def job(ct: Any, liver: Any, **options: Any) -> Any:
        with concerning("Prior"):
            prior = read_findings(args.prior_ct, args.prior_segmentation, series=args.prior_series)
        stated = {name: getattr(args, name) for name in ("date", "prior_date", "same_patient")}
        return follow_up(prior, ct, liver, **stated, **options)

    segment.run(args, job, (args.prior_ct, args.prior_segmentation))
