"""The history's report, as the preview serves it."""

import io
import threading
from collections.abc import Callable
from functools import partial
from pathlib import Path

from edge_smmr.errors import RunError
from edge_smmr.times import parse_duration, parse_time
from edge_smmr.web.server import Reply, Request, Routes, json_reply

_turn = threading.Lock()  # a long report takes a core and some memory


def study_routes(history_of: Callable[[Request], Path]) -> Routes:
    """A request may have `from`, `to` and `interval`, as the command does."""
    return {
        f"GET /report{suffix}": partial(_report, history_of, suffix)
        for suffix in ("", ".json", ".csv")
    }


def _report(history_of: Callable[[Request], Path], suffix: str, request: Request) -> Reply:
    from edge_smmr.history import page, study, summary, table  # most services are never asked

    interval = parse_duration(request.query.get("interval", "15m"), "interval")
    start, end = (parse_time(request.query.get(name), name) for name in ("from", "to"))
    with _turn:
        try:
            studies = study.read_study(history_of(request), interval, start, end)
        except (OSError, RunError) as error:
            return Reply(str(error).encode(errors="replace"), code=503)
        if suffix == ".json":
            return json_reply(summary.summarise(studies))
        if suffix == ".csv":
            table.write_rows(studies, text := io.StringIO())
            return Reply(text.getvalue().encode(), "text/csv; charset=utf-8")
        return Reply(page.render(studies), "text/html; charset=utf-8", has_own_styles=True)
