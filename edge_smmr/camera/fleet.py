"""Several cameras' settings in one process: their names, and what they must agree on."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from edge_smmr.camera.settings import CameraSettings, WebSettings, read_settings
from edge_smmr.errors import InputError

MOST_CAMERAS = 256


@dataclass
class _Unreadable(CameraSettings):
    """One of several, whose file is at fault. It fails alone, when it is opened."""

    problem: str = ""

    def check(self) -> None:
        raise InputError(self.problem)


def _read_one_of_several(path: Path) -> CameraSettings:
    try:
        return read_settings(path)
    except (InputError, OSError) as error:
        return _Unreadable(problem=str(error))


def read_cameras(paths: Sequence[Path], is_kept: bool = False) -> list[CameraSettings]:
    """Of several, one with no name takes its file's, or for a camera.toml its folder's.

    So does a lone one in a file of its own name, if its history `is_kept`: there, it must be the
    same camera whether it runs alone or not.
    """
    if len(paths) > MOST_CAMERAS:
        raise InputError(f"One process runs up to {MOST_CAMERAS} cameras. Split them between more.")
    if len(paths) < 2:
        camera = read_settings(paths[0]) if paths else CameraSettings()
        if paths and paths[0].stem != "camera" and (is_kept or camera.history.path):
            camera.name = camera.name or paths[0].stem
        return [camera]
    cameras = list(map(_read_one_of_several, paths))
    for camera, path in zip(cameras, paths, strict=True):
        usual = path.absolute().parent.name if path.stem == "camera" else path.stem
        camera.name = camera.name or usual
    written = (path for c in cameras for path in (c.csv.path, c.save_video, c.collect))
    files = [path.resolve() for path in written if path]
    for what, values in (("name", [camera.name for camera in cameras]), ("file", files)):
        for value, times in Counter[object](values).items():
            if times > 1:
                raise InputError(
                    f"Two cameras have the {what} {value}, which would mix their counts. "
                    "Give each its own."
                )
    return cameras


def shared_web(cameras: Sequence[CameraSettings]) -> WebSettings | None:
    """The one server's settings, or None if no camera asks for it."""
    readable = (camera.web for camera in cameras if not isinstance(camera, _Unreadable))
    asking = [web for web in readable if web.preview or web.metrics]
    if not asking:
        return None
    if len({(web.host, web.port, web.token) for web in asking}) > 1:
        raise InputError(
            "Cameras in one process share one port, but their [web] sections differ in host, port "
            "or token. Make them the same, or give --host and --port."
        )
    if not 0 <= asking[0].port < 2**16:
        raise InputError(f"The port is {asking[0].port}. Choose one from 1024 to 65535.")
    preview, metrics = any(web.preview for web in asking), any(web.metrics for web in asking)
    return replace(asking[0], preview=preview, metrics=metrics)
