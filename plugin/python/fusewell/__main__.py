"""The `fusewell` command, for `python -m fusewell` and the wheel's script."""

import os
import signal
import sys

from fusewell import _files


def main() -> None:
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # Python ignores it, and exec would keep that.
    os.execv(_files.find("bin/fusewell"), ["fusewell", *sys.argv[1:]])


if __name__ == "__main__":
    main()
