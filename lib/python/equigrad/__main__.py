"""The `equigrad` command, which is a C program that the package holds."""

import os
import signal
import sys
from typing import NoReturn

from . import _core
from ._nvidia import announce_packages


def main() -> NoReturn:
    """Replaces this process with the program."""
    announce_packages()
    # Python ignores these signals, and the program would inherit that.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
    # In an editable install, only the compiled files are beside each other.
    program = os.path.join(os.path.dirname(_core.__file__), "bin", "equigrad")
    try:
        os.execv(program, ["equigrad", *sys.argv[1:]])
    except OSError as error:
        print(f"equigrad: cannot run {program}: {error.strerror}", file=sys.stderr)
        sys.exit(2)


if __name__ == "__main__":
    main()
