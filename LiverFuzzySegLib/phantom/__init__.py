"""A generated abdomen with known truth, for the demo, the tests and the pictures."""
