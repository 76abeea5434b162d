"""The label page's side of a data folder and of camera.toml.

Each change says what the page had before it. If the file now holds something else, nothing is
written, and the person chooses. So other tabs, editors and restarts lose nothing.
"""


class Conflict(Exception):
    """The file no longer holds what a change was made from."""

    def __init__(self, saved: object) -> None:
        self.saved = saved


class Unreadable(Exception):
    """A file cannot be used just now. The change is good, and is to be sent again."""
