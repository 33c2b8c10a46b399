"""Couinaud segments and resection volumetry. `choices` needs only numpy."""
