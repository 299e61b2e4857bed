"""The `phylopost` command."""

import signal
import sys

from . import _native


def main() -> int:
    """Run the command, and return its exit status."""
    # Python's own handler would only note a Ctrl-C, and act on it when the run is over.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    return _native.main(sys.argv)


if __name__ == "__main__":
    sys.exit(main())
