"""The whole job on a drawn scene: render, train, export, and count unseen frames."""

from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from edge_smmr.camera import Counter
from edge_smmr.camera.outputs.annotated_video import AnnotatedVideo
from edge_smmr.camera.result import Result
from edge_smmr.console import log
from edge_smmr.data import synthetic
from edge_smmr.data.junction import write_junction
from edge_smmr.export.model_file import save_model
from edge_smmr.export.writer import write_onnx
from edge_smmr.sources.video import Video
from edge_smmr.tasks import Task
from edge_smmr.training.settings import Settings
from edge_smmr.training.train import train

_LINES = {"crowd": [320, 480, 320, 100], "vehicle": [110, 260, 530, 260]}
_STEPS_SHARE = {"crowd": 0.18, "vehicle": 0.15, "street": 0.35}  # drawn scenes are easy


@dataclass
class Demo:
    task: Task
    folder: Path
    effort: float = 1.0

    @property
    def video(self) -> Path:
        return self.folder / "annotated.mp4"

    def make_model(self) -> None:
        name, folder = self.task.name, self.folder
        log.info("Drawing a synthetic scene in %s. No camera or real footage is used.", folder)
        if name == "street":
            write_junction(folder / "train", 400, seed=1, every=15)
        else:
            synthetic.write_split(folder / "train", name, 300, seed=1, every=4)
        trained = train(
            self.task, [folder / "train"], Settings(effort=_STEPS_SHARE[name] * self.effort)
        )
        save_model(trained, folder / "model.pkl")
        write_onnx(trained, folder / "model.onnx")

    def count(self) -> Iterator[tuple[Result, int]]:
        """Each unseen frame's result, with its true count."""
        name, folder = self.task.name, self.folder
        cast = synthetic.write_split(folder / "test", name, 300, seed=2)
        counter = Counter(folder / "model.onnx", lines={"middle": _LINES[name]})
        with closing(AnnotatedVideo(self.video, synthetic.FPS)) as video:
            for frame in Video(folder / "test/video.mp4").frames():
                video.write(result := counter.count(frame), frame.picture)
                yield result, len(cast[frame.index])
