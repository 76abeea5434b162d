"""Taking a model file that is replaced while the camera runs."""

import time
from pathlib import Path

from edge_smmr.camera.counter import Counter
from edge_smmr.console import log
from edge_smmr.errors import InputError
from edge_smmr.files import file_stamp
from edge_smmr.runtime import load

_EVERY = 1.0  # seconds between looks at the file


class ModelWatch:
    def __init__(self, counter: Counter) -> None:
        self._counter, self._path = counter, Path(counter.model.name)
        self._stamp, self._due = file_stamp(self._path), 0.0

    def look(self) -> None:
        """Call it between frames. A file that is still being copied is tried again as it grows."""
        if (now := time.monotonic()) < self._due:
            return
        self._due = now + _EVERY
        try:
            before, self._stamp = self._stamp, file_stamp(self._path)
            if self._stamp not in (before, None):
                self._counter.replace_model(load(self._path, self._counter.model.stretch))
                log.info("Counting with the new %s", self._path)
        except (InputError, OSError) as error:
            log.warning("Keeping the model that was loaded. %s", error)
