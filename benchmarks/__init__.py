"""Reproduces every published figure. See docs/benchmarks.md."""
