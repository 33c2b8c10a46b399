"""The names of what is compared, and of the figures. Tables anywhere can import this."""

STRUCTURES = ("liver", "lesions", "vessels", "portal", "hepatic")

FIGURES = {
    "dice": ("Dice", 3),
    "accuracy": ("Accuracy", 3),
    "sensitivity": ("Sensitivity", 3),
    "specificity": ("Specificity", 3),
    "tp": ("TP (voxels)", 0),
    "tn": ("TN (voxels)", 0),
    "fp": ("FP (voxels)", 0),
    "fn": ("FN (voxels)", 0),
    "mean_surface_mm": ("Mean surface distance (mm)", 2),
    "hausdorff95_mm": ("95% surface distance (mm)", 2),
    "hausdorff_mm": ("Largest surface distance (mm)", 2),
    "result_ml": ("Result (ml)", 2),
    "reference_ml": ("Reference (ml)", 2),
    "volume_error_ml": ("Volume error (ml)", 2),
    "volume_error_percent": ("Volume error (%)", 1),
    "reference_lesions": ("Lesions in the reference", 0),
    "found_lesions": ("Of those, found", 0),
    "false_lesions": ("False lesions", 0),
    "recall": ("Recall", 3),
    "recall_5_to_10_mm": ("Recall, 5 to 10 mm", 3),
    "recall_from_10_mm": ("Recall, 10 mm and more", 3),
    "precision": ("Precision", 3),
}
"""The heading of each figure, and its number of decimals."""
