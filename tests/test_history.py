"""counts.db, and the study that is made from it."""

import csv
import json
import resource
import shutil
import signal
import sqlite3
from collections import Counter
from contextlib import closing
from datetime import date, timedelta
from pathlib import Path

import numpy as np
import pytest
from helpers import (
    COMMAND,
    ODD_NAME,
    PEOPLE,
    STORED_3,
    cli,
    fetch,
    ffmpeg,
    json_lines,
    log_rows,
    refused,
    served_at,
    street_flags,
)

from benchmarks.history import write_history
from benchmarks.services import Running, wait_for

SHAPES = ("--line", "a=320,480,320,0", "--zone", "z=0,0,320,480", "--history", "counts.db")
EIGHT = ("--start", "2027-01-04T08:00:57")  # so that a 6 s clip is in two minutes


def report(*flags, path="counts.db"):
    return json_lines("report", path, *flags)[0]["cameras"]


def crossings(figures, line="a"):
    return sum(sum(figures["lines"][line][way].values()) for way in ("in", "out"))


def test_the_study_is_the_sum_of_the_events(crossroads, page):
    zone = f"{ODD_NAME}=220,170,430,330"
    lines = json_lines(
        *street_flags(crossroads),
        "--zone",
        zone,
        "--history",
        "counts.db",
        *EIGHT,
        "--name",
        "=gate",
    )
    events, figures = [event for line in lines for event in line["events"]], report()["=gate"]
    for name, line in figures["lines"].items():
        speeds = [e["speed"] for e in events if e.get("line") == name and "speed" in e]
        assert [line[way] for way in ("in", "out")] == [
            lines[-1]["lines"][name][way] for way in ("in", "out")
        ]
        assert [line["speed"][key] for key in ("median", "p85")] == pytest.approx(
            np.percentile(speeds, [50, 85]), abs=0.06
        )
    moves = Counter((e["from"], e["to"], e["label"]) for e in events if e["type"] == "movement")
    assert moves == {
        (a, b, n): k
        for a, row in figures["movements"].items()
        for b in row
        for n, k in row[b].items()
    }
    stays, counts = (
        [e["seconds"] for e in events if e["type"] == "visit"],
        [x["zones"][ODD_NAME] for x in lines],
    )
    assert [
        figures["zones"][ODD_NAME][key] for key in ("visits", "median_seconds", "mean", "max")
    ] == pytest.approx([len(stays), np.median(stays), np.mean(counts), max(counts)], abs=0.06)

    cli(
        "report",
        "counts.db",
        "--csv",
        "table.csv",
        "-o",
        "a.html",
        "--interval",
        "1m",
        "--to",
        "2027-01-04T08:05",
    )
    rows = [
        row
        for row in csv.DictReader(Path("table.csv").read_text().splitlines())
        if row["type"] == "crossing"
    ]
    assert sum(int(row["count"] or 0) for row in rows) == sum(
        e["type"] == "crossing" for e in events
    )
    assert {
        (row["camera"], row["observed"], row["count"]) for row in rows if "T08:04" in row["start"]
    } == {("'=gate", "0", "")}
    asked = []
    page.on("request", lambda request: asked.append(request.url))
    page.goto(Path("a.html").absolute().as_uri())
    for text in (
        ODD_NAME,
        "85th percentile",
        "Turning counts",
        "not observed",
        "of its finds were false",
    ):
        assert text in page.inner_text("body")
    assert page.locator("figure svg").count() > 8
    assert [url for url in asked if not url.startswith("data:")] == [page.url]


def test_a_recount_replaces_its_period_and_other_shapes_keep_theirs(clip):
    ffmpeg("-i", clip, "-t", 4, "-c", "copy", "part.mp4")
    cli(*PEOPLE, *SHAPES, "--source", clip, *EIGHT)
    once = report()["camera"]
    assert crossings(once) > 0
    cli(*PEOPLE, *SHAPES, "--source", clip, *EIGHT)
    assert report()["camera"] == once
    cli(*PEOPLE, *SHAPES, "--source", "part.mp4", *EIGHT)
    assert report()["camera"]["lines"] == once["lines"]

    cli(*PEOPLE, "--source", clip, *EIGHT, "--history", "counts.db", "--line", "b=300,480,300,0")
    later = json_lines(
        *PEOPLE,
        *SHAPES[2:],
        "--line",
        "a=321,480,321,0",
        "--source",
        clip,
        "--start",
        "2027-01-04T09:00",
    )
    both = report()["camera"]
    assert (crossings(both), set(both["lines"])) == (2 * crossings(once), {"a", "b"})
    assert crossings(later[-1]) == 2 * crossings(once)  # the totals carry on
    assert both["lines"]["a"]["observed"] == pytest.approx(11.8 / 3549, abs=0.001)
    assert crossings(report("--from", "2027-01-04T08:30")["camera"]) == crossings(once)


@pytest.mark.parametrize("frames", [23, 41])
def test_a_recount_that_stops_early_adds_no_visit_even_to_a_renamed_zone(clip, frames):
    ffmpeg("-i", clip, "-frames:v", frames, "-qp", 0, "part.mp4")
    visits = []
    for source, name in ((clip, "y"), ("part.mp4", "z")):
        cli(
            *PEOPLE,
            "--zone",
            f"{name}=0,0,320,480",
            "--follow",
            *SHAPES[4:],
            "--source",
            source,
            *EIGHT,
        )
        visits.append(sum(zone["visits"] for zone in report()["camera"]["zones"].values()))
    assert visits[0] == visits[1] > 0


def test_a_recount_replaces_a_renamed_line(clip):
    found = []
    for name in "bc":
        cli(*PEOPLE, *SHAPES, "--line", f"{name}=280,480,280,0", "--source", clip, *EIGHT)
        found.append(json.dumps([report()["camera"][key] for key in ("lines", "movements")]))
    assert '"b": {"person"' in found[0]
    assert json.loads(found[1]) == json.loads(found[0].replace('"b"', '"c"'))


def test_a_class_that_the_model_did_not_know_is_blank_and_not_zero(clip, crossroads):
    common = ("--history", "counts.db", "--start")
    cli(*street_flags(crossroads), "--fps", "8", *common, "2027-01-04T08:00")
    cli(*PEOPLE, "--source", clip, "--line", "north=320,480,320,0", *common, "2027-01-04T09:00")
    cli("report", "counts.db", "--csv", "log.csv", "--interval", "1h")
    rows = [
        r for r in log_rows() if (r["type"], r["name"], r["class"]) == ("crossing", "north", "car")
    ]
    assert {(r["start"][11:13], r["count"] == "") for r in rows} == {("08", False), ("09", True)}


def test_footage_with_no_date_is_not_counted_twice_or_over_other_footage(clip, plaza):
    totals = []
    for source, more in ((clip, ()), (clip, ()), (plaza / "video.mp4", ()), (clip, EIGHT)):
        cli(*PEOPLE, *SHAPES, "--source", source, *more)
        totals.append(crossings(report()["camera"]))
    assert totals == [totals[0] * n for n in (1, 1, 2, 2)]


def test_footage_that_is_given_its_date_leaves_no_made_up_time(clip):
    cli(*PEOPLE, *SHAPES, "--source", clip)
    cli(*PEOPLE, *SHAPES, "--source", clip, "--fps", 1)  # whose last frame is earlier
    cli(*PEOPLE, *SHAPES, "--source", clip, "--start", "2020-01-04T08:00", "--csv", "log.csv")
    assert report()["camera"]["to"].startswith("2020-01-04T08:00")
    assert "is a count log" in refused("report", "counts.db", "--csv", "log.csv")


def test_it_survives_a_kill_and_carries_on(clip):
    Path("camera.toml").write_text("occupancy.shop.lines = ['a']")
    command = (*PEOPLE, *SHAPES, "--config", "camera.toml", "--source", clip)
    options = (
        "--start",
        "2027-01-04T08:00:55",
        "--preview",
        "--port",
        0,
        "--json",
        "--frame-interval",
        0.3,
    )
    with Running([*COMMAND, *command, *options]) as camera:
        url = served_at(camera)
        assert "Another camera" in refused(*command)
        wait_for(lambda: fetch(f"{url}/report.json")[0] == 200)
        assert b"Volumes" in fetch(f"{url}/report")[1]
        served = json.loads(fetch(f"{url}/report.json")[1])["cameras"]
        camera.stop(signal.SIGKILL)
    assert report() == served
    first, second, tomorrow = (
        json_lines(*command, "--start", f"2027-01-0{t}") for t in ("4T09:00", "4T10:00", "5T09:00")
    )
    assert second[0]["occupancy"] == first[-1]["occupancy"] != first[0]["occupancy"]
    drift = sum(second[-1]["occupancy"]["shop"].values())
    assert tomorrow[0]["occupancy"]["shop"] == {"count": 0, "drift": 0}
    assert report()["camera"]["occupancy"]["shop"]["resets"] == [
        {"day": "2027-01-05", "drift": drift}
    ]


def test_a_full_disk_is_an_error_and_spoils_nothing(clip):
    cli(*PEOPLE, *SHAPES, "--source", clip, *EIGHT)
    before = report()
    done = cli(
        *(*PEOPLE, *SHAPES, "--source", clip, "--json", "--start", "2027-01-05T08:00"),
        expect=1,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (6000, 6000)),
    )
    assert (len(done.stdout.splitlines()), "were not written" in done.stderr) == (60, True)
    assert report() == before


def test_retention_drops_old_days_but_not_the_running_totals(clip):
    Path("camera.toml").write_text("history.days = 2")
    for day in (1, 3, 4):
        lines = json_lines(
            *PEOPLE,
            *SHAPES,
            "--config",
            "camera.toml",
            "--source",
            clip,
            "--start",
            f"2026-01-0{day}T08:00",
        )
    figures = report()["camera"]
    last = json_lines(*PEOPLE, *SHAPES, "--source", clip, "--start", "2026-01-05T08:00")
    assert figures["from"].startswith("2026-01-03")
    assert crossings(last[0]) == crossings(lines[-1]) == 1.5 * crossings(figures)


def test_a_date_in_the_future_deletes_nothing(clip):
    Path("yard.toml").write_text("history.days = 2")
    for start in (date.today(), "2999-01-01"):
        cli(*PEOPLE, *SHAPES, "--config", "yard.toml", "--source", clip, "--start", start)
    assert crossings(report("--to", date.today() + timedelta(1))["yard"]) > 0


def test_profiles_and_the_peak_hour_agree_with_plain_sql():
    write_history(Path("counts.db"), 7)
    with closing(sqlite3.connect("counts.db")) as database:
        times = np.ravel(
            database.execute(
                "SELECT time FROM events JOIN series ON series = series.id JOIN shapes ON shape = "
                "shapes.id WHERE name = 'north' AND type = 'crossing'"
            ).fetchall()
        )
    line = report()["gate"]["lines"]["north"]
    first = times.min() // 3600_000 * 3600_000
    quarters = np.bincount((times - first) // 900_000)
    hours = quarters.reshape(7, 24, 4).sum(axis=2)
    assert line["peak_hour"]["crossings"] == max(quarters[n : n + 4].sum() for n in range(672))
    assert line["day_profile"][8] == pytest.approx(hours[:, 8].mean(), abs=0.01)
    assert line["day_profile"][14] == pytest.approx(hours[:, 14].sum() / 6, abs=0.01)
    assert (line["week_profile"][14], line["week_profile"][5 * 24 + 14]) == (hours[0, 14], None)


def test_a_checked_line_is_stated_in_the_study(clip):
    cli(*PEOPLE, *SHAPES, "--source", clip, *EIGHT)
    Path("hand.csv").write_text("line,in,out\na,10,10\n")
    cli("eval", PEOPLE[2], clip, "--counts", "hand.csv", *SHAPES[:2], *SHAPES[4:])
    assert "no counts of" in refused(
        "eval", PEOPLE[2], clip, "--counts", "hand.csv", "--line", "a=9,9,99,99", *SHAPES[4:]
    )
    cli(*PEOPLE, *SHAPES[4:], "--line", "a=0,9,640,9", "--source", clip, "--start", "2027-01-05")
    assert not report("--from", "2027-01-05")["camera"]["checks"]
    cli("report", "counts.db", "--to", "2027-01-05")
    assert (
        "20 crossings of a, its totals were off by "
        f"{20 - crossings(report('--to', '2027-01-05')['camera'])}"
        in Path("report.html").read_text()
    )


def test_format_1_opens_and_other_files_are_left_alone(clip):
    shutil.copy(STORED_3 / "counts.db", "counts.db")
    stored = json.loads((STORED_3 / "report.json").read_text())
    cli(*PEOPLE, *SHAPES, "--source", clip, *EIGHT)
    figures = report()["crossroads"]
    assert figures["movements"] == stored["movements"]
    assert {name: line["speed"] for name, line in figures["lines"].items()} == stored["speeds"]
    assert figures["zones"]["middle"]["visits"] == stored["visits"]
    with (
        closing(sqlite3.connect("counts.db")) as database,
        closing(sqlite3.connect("own.db")) as own,
    ):
        database.execute("PRAGMA user_version = 2")
        own.execute("CREATE TABLE mine (a)")
    assert "newer release" in refused("report", "counts.db")
    for path in (Path("own.db"), Path(shutil.copy(clip, "a.mp4"))):
        content = path.read_bytes()
        assert "not a history" in refused(*PEOPLE, "--source", clip, "--history", path)
        assert path.read_bytes() == content
