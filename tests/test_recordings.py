"""Video files and stills: their times, their joins and their damage."""

import os
import shutil
import time
from datetime import datetime
from pathlib import Path

import av
import cv2
import numpy as np
import PIL.Image
import pytest
from helpers import (
    CROWD_2,
    PEOPLE,
    cli,
    ffmpeg,
    frames_of,
    json_lines,
    log_rows,
    refused,
    write_images,
)

from edge_smmr.errors import InputError
from edge_smmr.images import resize
from edge_smmr.sources.dates import time_in_name
from edge_smmr.sources.decoding import Decoder
from edge_smmr.sources.source import Source
from edge_smmr.sources.video import Video

LINE = ("--line", "a=320,480,320,0")


def times(*names):
    return [frame.time for frame in Source(*map(str, names)).recording.frames()]


def tenths(*spans):
    return pytest.approx([n / 10 for start, stop in spans for n in range(start, stop)])


def split(clip, pattern, *options):
    Path(pattern).parent.mkdir(exist_ok=True)
    ffmpeg("-i", clip, "-c", "copy", *options, "-f", "segment", "-segment_time", 2, pattern)


@pytest.mark.parametrize("name", ["cut.mp4", "cut.mkv", "cut.avi"])
def test_a_truncated_video_is_reported(plaza, name):
    ffmpeg("-i", plaza / "video.mp4", "-c", "copy", "-movflags", "faststart", name)
    path = Path(name)
    assert Video(path).count_frames() == 60
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(InputError, match="truncated"):
        Video(path).count_frames()


def test_trimmed_rotated_and_variable_rate_videos(plaza):
    source = plaza / "video.mp4"
    ffmpeg("-ss", 0.9, "-i", source, "-c", "copy", "trimmed.mp4")
    assert Video(Path("trimmed.mp4")).count_frames() in range(50, 61)
    ffmpeg("-i", source, "-c", "copy", "-metadata:s:v", "rotate=90", "turned.mp4")
    turned = Video(Path("turned.mp4"))
    assert turned.size == (480, 640)
    ffmpeg("-i", "turned.mp4", "-frames:v", 1, "turned.png")
    np.testing.assert_allclose(
        next(turned.images())[1].mean(axis=2), cv2.imread("turned.png").mean(axis=2), atol=6
    )
    ffmpeg("-i", source, "-vf", "select='lt(n,3)+eq(n,30)'", "-vsync", "vfr", "uneven.mp4")
    assert [frame.time for frame in Video(Path("uneven.mp4")).frames()] == pytest.approx(
        [0, 0.1, 0.2, 3]
    )


def test_raw_h264_has_its_own_rate_and_sound_may_outlast_the_picture(clip):
    ffmpeg("-i", clip, "-c", "copy", "raw.h264")
    ffmpeg("-i", clip, "-f", "lavfi", "-i", "sine=d=9", "-c:v", "copy", "-c:a", "flac", "long.mkv")
    assert times("raw.h264") == tenths((0, 60))
    assert times("long.mkv") == tenths((0, 60))


def test_parts_count_as_the_whole_with_tracks_over_the_joins(clip):
    split(clip, "parts/%d.mp4", "-reset_timestamps", 1)
    cv2.imwrite("parts/thumbnail.jpg", frames_of("crowd", 1)[0])
    whole = json_lines(*PEOPLE, *LINE, "--source", clip)
    assert any(line["events"] for line in whole)
    for sources in (["parts"], [f"parts/{n}.mp4" for n in range(3)]):
        lines = json_lines(*PEOPLE, *LINE, *(x for name in sources for x in ("--source", name)))
        assert [line.pop("file") for line in lines][19:21] == ["parts/0.mp4", "parts/1.mp4"]
        assert lines == whole


def test_a_missing_segment_leaves_a_gap(clip):
    split(clip, "parts/%d.ts")
    assert times("parts/0.ts", "parts/2.ts") == tenths((0, 20), (40, 60))


def test_dated_files_are_ordered_joined_and_never_counted_twice(clip):
    Path("day").mkdir()
    # The second follows within a name's second; the third repeats 3 s; the fourth comes later.
    for name in (
        "z_20270102_080000",
        "y_20270102_080007",
        "x_20270102_080009",
        "a_20270102_080100",
    ):
        shutil.copy(clip, f"day/{name}.mp4")
    assert times("day") == tenths((0, 150), (600, 660))
    cli(*PEOPLE, *LINE, "--source", "day", "--csv", "log.csv", "--interval", 30)
    rows = log_rows()
    assert [row["start"][:19] for row in rows] == [
        f"2027-01-02T08:{t}" for t in ("00:00", "00:30", "01:00")
    ]
    assert [float(row["observed"]) for row in rows] == pytest.approx([0.5, 0, 0.2], abs=0.005)
    assert (rows[1]["mean"], rows[1]["line_a_in_person"]) == ("", "")


@pytest.mark.parametrize(
    ("names", "message"),
    [
        (("20270102_080000_main", "20270102_080000_sub"), "same time"),
        (("ch1_20270102_080000", "ch2_20270102_080001"), "same time"),
        (("first", "20270102_080000"), "has none"),
        (("20270102_080000", "20270102_080000_2"), None),
    ],
)
def test_files_that_are_not_one_cameras_are_refused(clip, names, message):
    paths = [shutil.copy(clip, f"{name}.mp4") for name in names]
    if message:
        with pytest.raises(InputError, match=message):
            times(*paths)
    else:
        assert times(*paths) == tenths((0, 120))


def test_an_unfinished_file_does_not_stop_the_folder(clip):
    split(clip, "parts/%d.mp4", "-reset_timestamps", 1)
    for path in list(Path("parts").iterdir()):
        path.rename(path.with_suffix(".rec"))
    write_images(Path("stills"), frames_of("crowd", 5))
    for empty, frames in ((Path("parts/0.rec"), 40), (Path("stills/1.png"), 4)):
        empty.write_bytes(b"")
        done = cli(*PEOPLE, "--source", empty.parent, "--json", expect=2)
        assert (len(done.stdout.splitlines()), str(empty) in done.stderr) == (frames, True)


def test_a_recordings_start_is_in_its_metadata_unless_given(clip):
    ffmpeg("-i", clip, "-c", "copy", "-metadata", "creation_time=2026-06-01T12:30:00Z", "a.mp4")
    for more in ([], ["--start", "2026-07-01T09:00Z"]):
        cli(*PEOPLE, "--source", "a.mp4", "--csv", "log.csv", *more)
    starts = [datetime.fromisoformat(row["start"]) for row in log_rows()]
    assert starts == [datetime.fromisoformat(t) for t in ("2026-06-01T12:30Z", "2026-07-01T09:00Z")]


@pytest.mark.parametrize(
    ("name", "moment"),
    [
        ("VID_20270102_081530.mp4", "2027-01-02T08:15:30"),
        ("ch01_20270102081530_20270102091530.dav", "2027-01-02T08:15:30"),
        ("PXL_20270102_081530250.mp4", "2027-01-02T08:15:30.250"),
        ("2027-01-02T08.15.30Z.mkv", "2027-01-02T08:15:30Z"),
        ("Recording 2027-01-02 at 8.15.30 PM.mov", "2027-01-02T20:15:30"),
        ("2027-01-02/08/15.30.mp4", "2027-01-02T08:15:30"),
        ("2027-01-02T08-15-30+0530.mp4", "2027-01-02T08:15:30+05:30"),
        ("2027-01-02T08:15:30-05:00.mp4", "2027-01-02T08:15:30-05:00"),
        ("20270102_081530-0900.mp4", "2027-01-02T08:15:30"),
        ("2027-01-02/001/dav/08/08.15.30-08.30.00[R][0@0][0].dav", "2027-01-02T08:15:30"),
        ("2027/01/02/08/15/30.jpg", "2027-01-02T08:15:30"),
        ("20270102/cam1/081530.mp4", "2027-01-02T08:15:30"),
        ("2027010208153050.jpg", "2027-01-02T08:15:30.5"),
        ("gate-1798877730.jpg", "2027-01-02T08:15:30Z"),
        ("2027-01-02_08-15-30/0001.mp4", None),
        ("2027-01-02_0001.jpg", None),
        ("frame_20271301_081530.jpg", None),
    ],
)
def test_dates_in_names(name, moment):
    assert time_in_name(Path(name)) == (moment and datetime.fromisoformat(moment).timestamp())


def test_stills_have_the_times_of_their_names_or_exif():
    picture = PIL.Image.new("RGB", (8, 8))
    for folder in ("named", "tagged"):
        Path(folder).mkdir()
    for number, moment in enumerate(("08:10:00", "08:00:00", "08:00:00")):
        picture.save(f"named/2027-01-02_{moment.replace(':', '-')}_{number}.jpg")
        exif = PIL.Image.Exif()
        exif.get_ifd(0x8769)[0x9003] = f"2027:01:02 {moment}"
        picture.save(f"tagged/IMG_{number}.jpg", exif=exif)
    assert times("named") == times("tagged") == [0, 0.5, 600]


def test_a_time_lapse_has_its_interval_and_an_unreliable_line(clip):
    lines = json_lines(*PEOPLE, *LINE, "--source", clip, "--frame-interval", 3, "--csv", "log.csv")
    assert lines[-1]["time"] == 59 * 3
    assert {line["lines"]["a"]["reason"] for line in lines[1:]} == {"low_frame_rate"}
    row = log_rows()[1]
    assert (row["observed"], row["line_a_observed"]) == ("1.000", "0.000")
    assert (row["line_a_in_person"], row["line_a_reason"]) == ("", "low_frame_rate")


def test_frames_are_damaged_from_a_lost_packet_to_the_next_key_frame(clip):
    ffmpeg("-i", clip, "-c", "copy", "lossy.ts")
    with av.open("lossy.ts") as container:
        place = list(container.demux())[23].pos + 188
    content = Path("lossy.ts").read_bytes()
    Path("lossy.ts").write_bytes(content[:place] + content[place + 188 :])
    for command in ((*PEOPLE, "--source"), ("predict", CROWD_2)):
        lines = json_lines(*command, "lossy.ts")
        unknown = {line["frame"]: line["status"] for line in lines if line["count"] is None}
        assert set(range(23, 30)) <= set(unknown) <= set(range(21, 30))
        assert set(unknown.values()) == {"damaged"}


def test_a_truncated_part_is_reported_after_the_rest_is_counted(clip):
    split(clip, "parts/%d.mkv", "-reset_timestamps", 1)
    os.truncate("parts/0.mkv", Path("parts/0.mkv").stat().st_size // 2)
    done = cli(*PEOPLE, "--source", "parts", "--json", expect=2)
    assert "0.mkv is truncated" in done.stderr
    assert done.stdout.count("parts/2.mkv") == 20
    assert "repeat --config" in refused(*PEOPLE, "--source", clip, "--source", "0")


@pytest.mark.parametrize(
    "options",
    [
        ["-colorspace", "bt709"],
        ["-pix_fmt", "yuvj422p"],
        ["-pix_fmt", "yuv420p10le"],
        ["-pix_fmt", "yuv444p", "-color_range", "pc", "-colorspace", "bt709"],
    ],
)
def test_scaling_from_the_planes_gives_ffmpegs_colours(options):
    picture = "gradients=s=1270x720:c0=0xc02040:c1=0x2060d0:c2=0x30b040:n=3:seed=1"
    ffmpeg("-f", "lavfi", "-i", picture, "-frames:v", 1, "-pix_fmt", "yuv420p", *options, "a.mkv")
    with av.open("a.mkv") as container:
        decoder = Decoder(container.streams.video[0], is_live=True)
        (frame,) = decoder.decode(next(container.demux())) + decoder.decode(None)
    expected = resize(next(Video(Path("a.mkv")).images())[1], (224, 128))
    assert np.abs(frame.picture.scaled((224, 128)).astype(int) - expected).max() <= 5


def test_a_recording_plays_in_real_time_for_a_viewer(clip):
    started = time.monotonic()
    assert len(json_lines(*PEOPLE, "--source", clip, "--preview", "--port", 0)) == 60
    assert time.monotonic() - started > 5.9


def test_the_saved_video_plays_in_a_browser(clip, page):
    cli(*PEOPLE, *LINE, "--source", clip, "--save-video", "out.mp4", "--fps", 4)
    Path("a.html").write_text("<video src=out.mp4 muted autoplay></video>")
    page.goto(Path("a.html").absolute().as_uri())
    page.wait_for_function("document.querySelector('video').currentTime > 0.3")
    assert page.eval_on_selector("video", "v => [v.videoWidth, Math.round(v.duration)]") == [640, 6]
