"""Installing the worker's packages, and starting processes that use them."""
