"""What training hands to export."""

from dataclasses import dataclass

from edge_smmr.arrays import Array
from edge_smmr.export.parts import Parts
from edge_smmr.runtime.metadata import ModelInfo


@dataclass
class Trained:
    """A fitted model as plain data: dicts, lists, strings, numbers and arrays."""

    info: ModelInfo
    family: str  # a key of edge_smmr.export.families.FAMILIES: which graph the parts make
    parts: Parts
    # A few made-up inputs, and what the trained model answered for them, by output name.
    # Export refuses to write a file that answers otherwise.
    probe_inputs: Array
    probe_outputs: dict[str, Array]
