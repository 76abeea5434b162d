"""One JSON object a frame, on standard output."""

import orjson

from edge_smmr.camera.outputs.stdout import StandardOutput
from edge_smmr.camera.result import Result


def encode_result(result: Result) -> bytes:
    return orjson.dumps(result.to_dict(), option=orjson.OPT_APPEND_NEWLINE)


class JsonLines:
    def __init__(self, out: StandardOutput) -> None:
        self._out = out

    def write(self, result: Result, picture: object) -> None:
        self._out.put(encode_result(result), result.layout.is_live)

    def close(self) -> None:
        pass
