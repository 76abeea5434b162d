"""The page of `start`: its steps, around the label page, the preview and the report."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from itertools import chain
from typing import Any

from edge_smmr.console import log, watcher
from edge_smmr.data.formats.csv_labels import table_files
from edge_smmr.errors import InputError, RunError
from edge_smmr.files import file_stamp, printable
from edge_smmr.teaching.study_folder import StudyFolder
from edge_smmr.web.labelling.session import LabelSession
from edge_smmr.web.monitor import Monitor
from edge_smmr.web.server import Reply, Request, Routes, file_reply, json_reply, page

_MOST_FRAMES = 400
_SETTLE = 1.5  # seconds
_BEGINNING = {"label": "Getting the teacher", "train": "Reading", "count": "Counting"}


class StartPage:
    def __init__(self, study: StudyFolder) -> None:
        self._study = study
        self.step, self.problem = "label", ""
        self._asked_to_train = threading.Event()
        self._progress: tuple[str, int, int] = ("", 0, 0)
        self._session: LabelSession | None = None
        self._opening = threading.Lock()

    def lead(self, on_trained: Callable[[], None]) -> None:
        """Do the work, and then again whatever a person's changes call for, until Ctrl-C."""
        watcher.set(self._watch)
        study = self._study
        try:
            self._follow(study.catch_up())
        except (InputError, RunError) as error:
            self.problem = str(error)
            time.sleep(_SETTLE)  # for the page to ask once more
            raise
        on_trained()
        seen, failed = study.inputs_digest(), None
        with suppress(KeyboardInterrupt):
            while True:
                is_asked = self._asked_to_train.wait(_SETTLE)
                self._asked_to_train.clear()
                before, seen = seen, study.inputs_digest()
                try:
                    if is_asked:
                        self._follow(study.train_if_due(), study.count_if_due())
                        on_trained()
                    elif before == seen != failed:  # they have stopped drawing
                        self._follow(study.count_if_due())
                except (InputError, RunError, OSError) as error:
                    log.error("%s", error)
                    self.step, self.problem, failed = "done", str(error), seen

    def _follow(self, *work: Iterator[str]) -> None:
        for step in chain(*work):
            self.step, self.problem, self._progress = step, "", (_BEGINNING[step], 0, 0)
        self.step, self.problem = "done", ""

    def _watch(self, doing: str, done: int, total: int) -> None:
        self._progress = doing, done, total

    def routes(self) -> Routes:
        study, labelling = self._study, ("GET /session", "GET /picture", "POST /change")
        return {
            "GET /": lambda _: page("start.html"),
            "GET /steps": lambda _: json_reply(self._steps()),
            "POST /train": self._ask_to_train,
            "GET /label": lambda _: page("label.html"),
            **{route: partial(self._label, route) for route in labelling},
            "GET /preview": lambda _: page("preview.html"),
            "GET /state": lambda r: Monitor([study.camera] if study.camera else []).state(r),
            "GET /video": lambda request: file_reply(study.video, "video/mp4", request),
            "GET /report": lambda request: file_reply(study.report, "text/html", request),
        }

    def _ask_to_train(self, request: Request) -> Reply:
        self._asked_to_train.set()
        return json_reply(None)

    def _steps(self) -> dict[str, Any]:
        study, has_model = self._study, self._study.exported.exists()
        return {
            "step": self.step,
            "progress": self._progress,
            "problem": self.problem,
            "hasFrames": bool(self._labels()),
            "hasCamera": bool(study.camera),
            "hasCorrections": has_model and self.step in ("count", "done") and study.needs_training,
            "result": study.video.exists() and ascii(file_stamp(study.report) or ""),
            "folder": printable(str(study.path.resolve())),
            "command": study.device_command(),
            "isLive": study.source.is_live,
        }

    def _labels(self) -> LabelSession | None:
        """Once the teacher has labelled a frame."""
        taught = self._study.taught
        with self._opening, suppress(InputError, OSError):
            if not self._session and table_files(taught.path):
                self._session = LabelSession(
                    taught.path,
                    taught.task,
                    self._study.settings,
                    _MOST_FRAMES,
                    beside_teacher=True,
                )
        return self._session

    def _label(self, route: str, request: Request) -> Reply:
        if session := self._labels():
            return session.routes()[route](request)
        return Reply(b"The teacher has not labelled a frame yet.", code=503)
