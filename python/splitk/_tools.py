"""The command-line tools, which live in the extension."""

import os
import signal
import sys
from collections.abc import Callable, Sequence

from . import _core


def _run(main: Callable[[Sequence[bytes]], int]) -> int:
    # Python's own handlers would not run until the tool had returned.
    for number in signal.SIGINT, signal.SIGPIPE:
        signal.signal(number, signal.SIG_DFL)
    return main([os.fsencode(argument) for argument in sys.argv])


def compile_main() -> int:
    return _run(_core.compile_main)


def opt_main() -> int:
    return _run(_core.opt_main)


def run_main() -> int:
    return _run(_core.run_main)
