"""The first script of a child process: `PythonSlicer THIS_FILE PACKAGES LIBRARY MODULE [ARGUMENT ...]`.

PYTHONPATH cannot do this job, because the launcher puts Slicer's own packages ahead of it.
"""

import runpy
import sys

if __name__ == "__main__":
    packages, library, module = sys.argv[1:4]
    del sys.argv[1:4]
    own_folder = 0 if sys.flags.safe_path else 1
    sys.path[:own_folder] = [packages, library]
    runpy.run_module(module, run_name="__main__", alter_sys=True)
