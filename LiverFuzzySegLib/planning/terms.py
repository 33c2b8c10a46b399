"""The names and limits that forms and parsers offer. It imports nothing."""

LANDMARKS = {
    "cava": "Vena cava",
    "right-vein": "Right hepatic vein plane",
    "middle-root": "Middle hepatic vein, root",
    "middle-tip": "Middle hepatic vein, tip",
    "fossa": "Gallbladder fossa",
    "umbilical": "Umbilical fissure",
    "left-portal": "Left portal vein",
    "right-portal": "Right portal vein",
    "caudate": "Caudate lobe",
}
"""Each landmark's name and label."""

OPERATIONS = {
    "right": ("Right hepatectomy", (5, 6, 7, 8)),
    "extended-right": ("Extended right hepatectomy", (4, 5, 6, 7, 8)),
    "left": ("Left hepatectomy", (2, 3, 4)),
    "extended-left": ("Extended left hepatectomy", (2, 3, 4, 5, 8)),
    "left-lateral": ("Left lateral sectionectomy", (2, 3)),
}
"""Each operation's name, label and segments. Segment I is a separate choice."""

MIDDLE_VEIN = {"keep": "Keep it with the remnant", "take": "Take it with the resected part"}
"""What a cut can do with the middle hepatic vein."""

WEDGE_MARGIN_MM = 10.0
WEDGE_MARGINS_MM = (1.0, 30.0)
# The standard volume is a formula for adults: it falls to nothing at a child's body surface.
HEIGHTS_CM, WEIGHTS_KG = (140.0, 230.0), (35.0, 250.0)
