"""The content of `report.json`: every figure, and the sentences that sum them up."""

from .gathering import FOREIGN, measure, measure_with, up_to_date

__all__ = ["FOREIGN", "measure", "measure_with", "up_to_date"]
