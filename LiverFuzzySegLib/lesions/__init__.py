"""Finding and outlining focal lesions."""
