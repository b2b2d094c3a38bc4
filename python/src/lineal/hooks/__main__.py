"""The engine starts this file as `python __main__.py REQUEST_FD CALL_FD`."""

import os
import sys

if __name__ == "__main__":
    if sys.version_info < (3, 10):  # noqa: UP036
        sys.exit("the scripts of models need Python 3.10 or newer; set LINEAL_PYTHON to such an interpreter")

    folder = os.path.dirname(os.path.realpath(__file__))  # noqa: PTH120
    sys.path[:] = [entry for entry in sys.path if os.path.realpath(entry) != folder]
    # First, so that an installed `lineal` of another version is not taken.
    sys.path.insert(0, os.path.dirname(os.path.dirname(folder)))  # noqa: PTH120
    # A run leaves nothing in the model's folder.
    sys.dont_write_bytecode = True

    from lineal.hooks.process import main

    main(int(sys.argv[1]), int(sys.argv[2]))
