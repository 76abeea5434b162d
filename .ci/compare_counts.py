"""Fail unless two runs of `camera --json` give the same counts, to 1e-3."""

import json
import sys
from pathlib import Path

expected, actual = (
    [json.loads(line) for line in Path(name).read_text().splitlines()] for name in sys.argv[1:]
)
assert len(expected) == len(actual) > 0, (len(expected), len(actual))
for want, got in zip(expected, actual, strict=True):
    assert want["status"] == got["status"] == "ok", (want, got)
    assert want["lines"] == got["lines"], (want, got)
    # Counts are printed to three decimals, so two that agree may round 0.001 apart.
    assert abs(want["count"] - got["count"]) < 0.00101, (want, got)
    assert abs(want["zones"]["left"] - got["zones"]["left"]) < 0.00101, (want, got)
print(f"{sys.argv[2]}: {len(actual)} frames agree")
