"""Couinaud segments and resection volumetry. `choices` and `wording` need only numpy."""
