"""The program: `edge-smmr`, or `python -m edge_smmr`."""

import sys


def run() -> None:
    try:  # Ctrl-C can come while the imports are still loading
        from edge_smmr.cli.main import main

        main()
    except KeyboardInterrupt:
        sys.exit(130)


if __name__ == "__main__":
    run()
