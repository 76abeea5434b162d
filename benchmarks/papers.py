"""The papers' evidence, redrawn on our data. Pictures go to the output folder."""

from benchmarks import moments_paper, smmr_paper
from benchmarks.common import Bench


def run(bench: Bench) -> None:
    smmr_paper.run(bench)
    moments_paper.run(bench)
