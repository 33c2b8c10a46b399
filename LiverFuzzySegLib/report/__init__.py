"""The files of a result, and the pictures and words in them."""
