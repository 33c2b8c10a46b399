"""Written by Testing/benchmarks/liver_weights.py. docs/methods/liver.md explains each name."""

from .estimate import Model
from .walk import Walk

MODEL = Model(
    first_walk=Walk(
        liver={
            "core": {
                "bias": -4.12,
                "far": -1.58,
                "solid": 4.24,
                "tissue": 0.16,
                "fat around": -11.26,
                "wall": -5.21,
                "back left": -2.58,
            }
        },
        neighbours={
            "wall": {
                "bias": -2.61,
                "wall": 2.11,
                "fat beside": 1.75,
                "dark line": 0.96,
                "fatty": 3.03,
                "tissue": -0.48,
                "bright": 12.04,
                "thick": -9.53,
            },
            "organs": {
                "bias": -9.52,
                "heart's place": 10.53,
                "spleen's place": 2.95,
                "bowel's place": 7.24,
                "back left": 2.06,
                "high left": -2.87,
                "tissue": -0.50,
            },
        },
        borders={
            "within a tissue": {
                "bias": 3.01,
                "step": -1.10,
                "contrast": -2.61,
                "dark line": -4.30,
                "fat plane": -2.39,
            },
            "between tissues": {"bias": -2.23, "steep": -1.36, "far": -0.77},
        },
        verdict={"bias": 1.92, "walk": 1.20, "uneven": -1.59, "wall": -3.67},
    ),
    joining={
        "bias": -0.32,
        "first walk": 0.75,
        "wall": -1.15,
        "gallbladder": -1.18,
        "open contact": 0.12,
        "open share": 1.30,
        "dip": -0.71,
        "darker": 0.44,
        "on top": -0.45,
        "under": -0.44,
        "heart": -1.11,
        "liver around": 4.26,
        "liver far around": -5.25,
    },
    second_walk=Walk(
        liver={
            "joined": {
                "bias": -6.74,
                "joined": 1.00,
                "mass": 1.69,
                "like": 0.48,
                "first walk": 1.54,
                "liver beside": 3.33,
                "fat beside": -6.61,
                "cava": -12.88,
            },
            "tumour": {
                "bias": -22.09,
                "dark mass": 4.77,
                "gallbladder": -2.20,
                "wall": -3.47,
                "fat around": -0.09,
                "thick": 16.77,
                "mass": 4.90,
                "thick bay": 5.18,
            },
            "dent": {"bias": -15.67, "dent": 1.62, "liver around": 16.62, "cava": -3.26},
        },
        neighbours={
            "wall": {
                "bias": -3.98,
                "rib": 7.87,
                "fat beside": 4.09,
                "fluid": 1.85,
                "thick": -1.23,
                "dent": -0.83,
            },
            "organs": {
                "bias": -9.79,
                "on top": 3.60,
                "other mass": 9.99,
                "bright below": 4.76,
                "cava": 6.08,
                "gallbladder": 11.54,
                "dent": -7.27,
            },
        },
        borders={
            "within a tissue": {
                "bias": 2.97,
                "step": -0.48,
                "contrast": -1.12,
                "dark line": -2.35,
                "fat plane": -3.08,
                "wall": -7.35,
            },
            "between tissues": {
                "bias": -3.07,
                "steep": -0.67,
                "wall": -0.02,
                "liver around": 2.54,
                "visceral": -0.94,
            },
        },
        verdict={"bias": 0.65, "walk": 1.08, "uneven": -1.13, "wall": -2.17},
    ),
    capsule={
        "bias": -0.58,
        "shape": 4.17,
        "darker": -3.11,
        "much darker": 1.39,
        "darker outside": -2.40,
        "brighter outside": -5.84,
        "inside the edge": 0.37,
        "clear edge": -0.05,
    },
)
