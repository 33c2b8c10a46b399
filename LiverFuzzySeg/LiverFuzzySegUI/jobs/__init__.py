"""The queue of jobs, and the client of the worker process."""
