"""Run a command; print its wall seconds and peak resident bytes, and exit as it did.

A child's ru_maxrss starts at the size of the process that forked it. This launcher stands between the harness and
the engine so that the floor is a bare interpreter, under 10 MiB, however large the harness has grown.
"""

import os
import sys
import time


def main() -> int:
    command = sys.argv[1:]
    start = time.perf_counter()
    # Standard output carries the figures, so the command's goes to standard error.
    child = os.posix_spawn(command[0], command, os.environ, file_actions=[(os.POSIX_SPAWN_DUP2, 2, 1)])
    _, status, usage = os.wait4(child, 0)
    seconds = time.perf_counter() - start
    print(seconds, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024))
    code = os.waitstatus_to_exitcode(status)
    return code if code >= 0 else 128 - code


if __name__ == "__main__":
    sys.exit(main())
