"""`python -m edge_smmr`."""

from edge_smmr.cli.main import main

main()
