"""The count log and the saved video: true intervals, and nothing lost in silence."""

import resource
import shutil
import threading
import time
from dataclasses import replace
from datetime import datetime
from pathlib import Path

import numpy as np
import pytest
from helpers import (
    COMMAND,
    CROWD_2,
    PEOPLE,
    STORED,
    VEHICLE,
    cli,
    frames_of,
    json_lines,
    log_rows,
    refused,
    write_images,
)
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from benchmarks.services import Running, wait_for
from edge_smmr.camera import Counter, clock
from edge_smmr.camera.outputs import background, csv_log, dating
from edge_smmr.camera.outputs.background import BackgroundWriter


@pytest.fixture
def time_zone(monkeypatch):
    def enter(rule):
        monkeypatch.setenv("TZ", rule)
        time.tzset()

    yield enter
    monkeypatch.undo()
    time.tzset()


NEW_YORK, KATHMANDU = "EST5EDT,M3.2.0,M11.1.0", "NPT-5:45"


def test_the_csv_has_a_row_an_interval_and_appends():
    frames = frames_of("crowd", 30)
    write_images(Path("frames"), [*frames[:15], *[frames[0] * 0] * 15])
    options = (
        "--csv",
        "log.csv",
        "--interval",
        1,
        "--start",
        "2027-01-02T08:00+01:00",
        "--zone",
        "=a=0,0,640,480",
    )
    counts = [line["count"] for line in json_lines(*PEOPLE, "--source", "frames", *options)]
    with Path("log.csv").open("a") as log:
        log.write("2027-01-02T")  # as a power cut leaves it
    assert "that time twice" in cli(*PEOPLE, "--source", "frames", *options).stderr
    rows = log_rows()
    assert rows[:3] == rows[4:]
    assert datetime.fromisoformat(rows[1]["start"]) == datetime.fromisoformat(
        "2027-01-02T07:00:01Z"
    )
    assert [float(row["observed"]) for row in rows[:3]] == pytest.approx([1, 0.4, 0], abs=0.01)
    assert float(rows[0]["mean"]) == pytest.approx(np.mean(counts[:10]), abs=0.01)
    assert float(rows[1]["zone_=a_max"]) == pytest.approx(max(counts[10:15]), abs=0.01)
    assert rows[2]["mean"] == rows[2]["max"] == ""


def test_the_csvs_crossings_add_up_to_the_totals(road):
    arguments = ("--model", VEHICLE, "--source", road / "video.mp4", "--line", "a=0,260,640,260")
    totals = json_lines(
        "camera", "--task", "vehicle", *arguments, "--csv", "log.csv", "--interval", 2
    )[-1]["lines"]["a"]
    rows = log_rows()
    assert totals["in"]
    assert all(
        sum(int(row[f"line_a_in_{label}"]) for row in rows) == n
        for label, n in totals["in"].items()
    )


def test_a_day_runs_from_local_midnight_however_long_it_is(plaza, time_zone):
    time_zone(NEW_YORK)
    options = ("--start", "2026-10-31T21:00", "--frame-interval", 1800, "--interval", 86400)
    cli(*PEOPLE, "--source", plaza / "video.mp4", "--csv", "log.csv", *options)
    assert [(row["start"], row["end"]) for row in log_rows()][:2] == [
        ("2026-10-31T00:00:00-04:00", "2026-11-01T00:00:00-04:00"),
        ("2026-11-01T00:00:00-04:00", "2026-11-02T00:00:00-05:00"),
    ]


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=300)
@given(
    st.sampled_from([NEW_YORK, KATHMANDU]),
    st.sampled_from([1772953200, 1793512800]),  # when New York's clocks change
    st.integers(-90000, 90000),
    st.sampled_from([1, 60, 900, 3600, 7200, 21600, 86400]),
)
def test_intervals_tile_time_on_the_local_clock(time_zone, rule, change, offset, seconds):
    time_zone(rule)
    start, end = clock.local_interval(change + offset, seconds)
    assert start <= change + offset < end
    assert clock.local_interval(end, seconds)[0] == end
    local = datetime.fromtimestamp(start)
    assert start == change or (local.hour * 3600 + local.minute * 60 + local.second) % seconds == 0


def test_other_shapes_widen_a_log_and_keep_its_past(plaza):
    shutil.copy(STORED / "counts.csv", "log.csv")
    Path("log.csv").chmod(0o640)
    before = log_rows()
    cli(*PEOPLE, "--source", plaza / "video.mp4", "--csv", "log.csv", "--zone", "new=0,0,640,480")
    rows = log_rows()
    assert rows[:2] == [row | {"zone_new_mean": "", "zone_new_max": ""} for row in before]
    assert (rows[2]["zone_new_mean"], rows[2]["zone_queue_mean"]) == (rows[2]["mean"], "")
    assert Path("log.csv").stat().st_mode & 0o777 == 0o640


def test_another_file_is_never_taken_for_a_log(plaza):
    Path("log.csv").write_text("name,age\n")
    assert "another file" in refused(*PEOPLE, "--source", plaza / "video.mp4", "--csv", "log.csv")
    assert Path("log.csv").read_text() == "name,age\n"


def test_two_processes_cannot_share_a_log(plaza):
    command = (*PEOPLE, "--source", plaza / "video.mp4", "--json")
    Path("link.csv").symlink_to("log.csv")
    slowly = ("--preview", "--port", 0, "--frame-interval", 2)
    with Running([*COMMAND, *command, "--csv", "log.csv", *slowly]) as first:
        first.next_result("ok")
        assert "Another camera" in refused(*command, "--csv", "link.csv")
    cli(*command, "--csv", "log.csv")  # a killed one leaves no lock


def test_a_full_disk_does_not_stop_the_counting_but_is_an_error(plaza):
    options = ("--json", "--csv", "/dev/full", "--interval", 1, "--start", "2027-01-02T08:00")
    done = cli(*PEOPLE, "--source", plaza / "video.mp4", *options, expect=1)
    assert len(done.stdout.splitlines()) == 60
    assert "6 rows of /dev/full were not written: No space" in done.stderr


@pytest.mark.parametrize("room", [2000, 0.99])
def test_a_video_that_does_not_fit_leaves_the_old_one(plaza, room):
    command = (*PEOPLE, "--source", plaza / "video.mp4", "--json", "--save-video", "out.mp4")
    cli(*command)
    good = Path("out.mp4").read_bytes()
    limit = [round(room * len(good)) if room < 1 else room] * 2
    done = cli(
        *command, expect=1, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, limit)
    )
    assert len(done.stdout.splitlines()) == 60
    assert "out.mp4 was not written" in done.stderr
    assert ([path.name for path in Path().iterdir()], Path("out.mp4").read_bytes()) == (
        ["out.mp4"],
        good,
    )


def test_a_recordings_rows_wait_for_a_slow_disk(monkeypatch):
    monkeypatch.setattr(background, "_CLOSE_SECONDS", 0.01)
    written, disk = [], threading.Event()
    writer = BackgroundWriter("disk", lambda rows: disk.wait() and written.extend(rows), None)
    for number in range(20_000):
        writer.put(number)
    threading.Timer(0.3, disk.set).start()
    assert (writer.close(), written) == (0, list(range(20_000)))


def test_a_live_writer_keeps_only_the_newest_and_catches_up():
    written, failures = [], []

    def write(rows):
        if not failures:
            failures.append(rows)
            raise OSError(28, "No space left on device")
        written.extend(rows)

    writer = BackgroundWriter("disk", write, backlog=3)
    writer.put(0)
    wait_for(lambda: failures)
    for number in range(1, 100):
        writer.put(number)
    assert (writer.close(), written) == (96, [0, 97, 98, 99])


@pytest.mark.parametrize("is_ever_set", [True, False])
def test_no_row_bears_an_unset_clocks_date(monkeypatch, is_ever_set):
    Path("timesync").mkdir()
    monkeypatch.setattr(clock, "TIMESYNC", Path("timesync"))
    monkeypatch.setattr(clock, "HARDWARE_CLOCK", Path("absent"))
    right = datetime(2027, 1, 9, 8).timestamp()
    boot = right - 7 * 86400
    monkeypatch.setattr(dating, "_boot_time", lambda: boot)
    counter = Counter(CROWD_2)
    log = csv_log.CsvLog(Path("log.csv"), 1, replace(counter.layout, is_live=True))
    for index, image in enumerate(frames_of("crowd", 40)):
        if index == 25 and is_ever_set:
            boot = right
            Path("timesync/synchronized").touch()
        log.write(replace(counter.update(image, index / 10), clock=boot + index / 10), None)
    log.close()
    rows = log_rows("log.csv" if is_ever_set else "log.undated.csv")
    assert len(list(Path().glob("log*.csv"))) == 1
    assert {row["start"][:10] for row in rows} == {"2027-01-09" if is_ever_set else "2027-01-02"}
    assert sum(float(row["observed"]) for row in rows) == pytest.approx(3.9, abs=0.11)
