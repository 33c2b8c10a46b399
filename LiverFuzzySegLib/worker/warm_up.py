"""The last step of the set-up in Slicer: prove that the new packages work, and compile the kernels.

Prints the share that is done, one number a line.
"""

from .adapters import warm_up

if __name__ == "__main__":
    warm_up(lambda _stage, done: print(done, flush=True))
