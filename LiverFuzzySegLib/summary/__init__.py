"""The content of `report.json`: every figure, and the sentences that sum them up."""

from .gathering import FOREIGN, lesion_rows, measure, up_to_date

__all__ = ["FOREIGN", "lesion_rows", "measure", "up_to_date"]
