"""The operations, as the console and the panel both call them."""
