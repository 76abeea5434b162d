"""The program: `edge-smmr`, or `python -m edge_smmr`."""

import os
import sys
from contextlib import suppress


def run() -> None:
    try:  # Ctrl-C can come while the imports are still loading
        from edge_smmr.cli.main import main

        main()
    except KeyboardInterrupt:
        # Files are closed by now, but JAX may still be compiling, which crashes an orderly exit.
        with suppress(OSError):
            sys.stdout.flush()
        os._exit(130)


if __name__ == "__main__":
    run()
