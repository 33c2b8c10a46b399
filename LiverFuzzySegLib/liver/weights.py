"""Written by Testing/benchmarks/liver_weights.py. docs/methods/liver.md explains each name."""

from .estimate import Model
from .walk import Walk

MODEL = Model(
    first_walk=Walk(
        liver={
            "core": {
                "bias": -4.44,
                "far": -1.65,
                "solid": 4.34,
                "fat around": -9.85,
                "wall": -4.69,
                "back left": -2.42,
            }
        },
        neighbours={
            "wall": {
                "bias": -4.44,
                "wall": 3.19,
                "fat beside": 3.94,
                "dark line": 1.58,
                "fatty": 4.01,
                "tissue": -0.71,
                "bright": 12.11,
                "thick": -9.11,
            },
            "organs": {
                "bias": -10.27,
                "heart's place": 11.30,
                "spleen's place": 2.85,
                "bowel's place": 8.07,
                "back left": 2.08,
                "high left": -2.77,
                "tissue": -0.57,
            },
        },
        borders={
            "within a tissue": {
                "bias": 2.84,
                "step": -1.05,
                "contrast": -2.64,
                "dark line": -4.23,
                "fat plane": -2.43,
            },
            "between tissues": {"bias": -2.15, "steep": -1.27, "far": -0.80},
        },
        verdict={"bias": 1.84, "walk": 1.23, "uneven": -1.61, "wall": -3.01},
    ),
    joining={
        "bias": -0.09,
        "first walk": 0.80,
        "wall": -1.10,
        "gallbladder": -1.99,
        "open contact": 0.13,
        "open share": 1.10,
        "dip": -0.72,
        "darker": 0.64,
        "on top": -0.41,
        "under": -0.29,
        "heart": -0.95,
        "liver around": 4.95,
        "liver far around": -6.07,
    },
    second_walk=Walk(
        liver={
            "joined": {
                "bias": -5.39,
                "joined": 1.41,
                "mass": 1.54,
                "parenchyma": 2.20,
                "first walk": 1.42,
                "liver beside": 1.63,
                "fat beside": -4.72,
                "cava": -12.30,
            },
            "tumour": {
                "bias": -21.62,
                "dark mass": 3.84,
                "gallbladder": -8.23,
                "wall": -5.16,
                "thick": 16.53,
                "mass": 4.93,
                "thick bay": 6.29,
            },
            "dent": {"bias": -14.97, "dent": 3.23, "liver around": 15.87, "cava": -5.97},
        },
        neighbours={
            "wall": {
                "bias": -4.40,
                "rib": 12.68,
                "fat beside": 3.90,
                "fluid": 1.82,
                "thick": -0.51,
                "dent": -1.56,
            },
            "organs": {
                "bias": -8.76,
                "on top": 2.25,
                "other mass": 9.63,
                "bright below": 2.66,
                "cava": 5.24,
                "gallbladder": 14.42,
                "dent": -9.08,
            },
        },
        borders={
            "within a tissue": {
                "bias": 2.72,
                "step": -0.48,
                "contrast": -1.09,
                "dark line": -2.02,
                "fat plane": -2.56,
                "wall": -5.26,
            },
            "between tissues": {"bias": -3.24, "steep": -0.62, "liver around": 2.71, "visceral": -0.96},
        },
        verdict={"bias": 0.93, "walk": 1.06, "uneven": -1.24, "wall": -1.84},
    ),
    capsule={
        "bias": -1.21,
        "shape": 4.50,
        "darker": -2.98,
        "much darker": 1.39,
        "darker outside": -2.20,
        "brighter outside": -5.95,
        "inside the edge": 0.50,
    },
)
