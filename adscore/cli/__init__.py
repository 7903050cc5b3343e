"""The command line: `adscore [PATH…]` opens the dashboard, and `adscore COMMAND` prints a table."""

import atexit
import gc
import os
import sys
from collections.abc import Sequence

from adscore.cli.arguments import COMMANDS, command_parser, dashboard_parser
from adscore.errors import InputError

BAD_INPUT = 2


def main(argv: Sequence[str] | None = None) -> int:
    """Run one command. The status is 0, 1 when the gate fails, or 2 for bad input."""
    # Our matrices are small, and spare BLAS threads only spin against DuckDB's and other visitors' work.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Imports make many objects and no garbage, so collect seldom, and not at all on the way out.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    words = list(sys.argv[1:] if argv is None else argv)
    try:
        if not words or words[0] not in COMMANDS:
            from adscore.cli.dashboard import serve

            return serve(dashboard_parser().parse_args(words))
        options = command_parser(words[0]).parse_args(words[1:])
        from adscore.cli import commands

        return getattr(commands, words[0])(options) or 0
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except (InputError, OSError) as error:
        print(f"adscore: {error}", file=sys.stderr)
        return BAD_INPUT
