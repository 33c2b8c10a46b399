"""The names of the veins, as forms and parsers offer them. It imports nothing."""

CAVA = "cava"
HEPATIC_VEINS = {
    "right-hepatic": "Right hepatic vein",
    "middle-hepatic": "Middle hepatic vein",
    "left-hepatic": "Left hepatic vein",
}
PORTAL_VEINS = {
    "main-portal": "Main portal vein",
    "right-portal": "Right portal vein",
    "right-anterior": "Right anterior portal vein",
    "right-posterior": "Right posterior portal vein",
    "left-portal": "Left portal vein",
}
VEINS = {CAVA: "Vena cava", **HEPATIC_VEINS, **PORTAL_VEINS}
"""Each vein's name and label."""
VEINS_OF = {"portal": tuple(PORTAL_VEINS), "hepatic": (CAVA, *HEPATIC_VEINS)}
"""The names in each tree, by its role."""
GIVEN_NAMES = (*HEPATIC_VEINS, *PORTAL_VEINS)
"""The names that a reader can give. The cava is known from the CT itself."""
ABBREVIATIONS = dict(
    zip(VEINS, ("IVC", "RHV", "MHV", "LHV", "PV", "RPV", "RAPV", "RPPV", "LPV"), strict=True)
)
