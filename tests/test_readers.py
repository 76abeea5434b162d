import json
import struct
from pathlib import Path

import cv2
import numpy as np
import pytest
from helpers import ffmpeg
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from edge_smmr.data.csv_writer import write_labels
from edge_smmr.data.dataset import Sample
from edge_smmr.data.folder import read_dataset, read_folder
from edge_smmr.data.pictures import place_shapes
from edge_smmr.data.splits import EVAL_SPLITS
from edge_smmr.errors import InputError
from edge_smmr.images import read_image
from edge_smmr.tasks import TASKS

CLEAN = "file,x,y\na1.png,10.5,20\na1.png,30,40.25\na2.png,,\n"
BOX = [20, 10, 40, 30]


@pytest.fixture
def folder(tmp_path):
    for name in ("a1.png", "a2.png", "a10.png"):
        cv2.imwrite(str(tmp_path / name), np.zeros((50, 100, 3), np.uint8))
    for stray in (".DS_Store", "Thumbs.db", "._a1.png", "~$labels.csv"):
        (tmp_path / stray).write_bytes(b"\xff\0junk")
    return tmp_path


def read(folder, text):
    (folder / "labels.csv").write_bytes(text.encode())
    return read_folder(folder)


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", ";").replace("10.5", "10,5").replace("40.25", "40,25"),
        CLEAN.replace(",", "\t"),
        "sep=;\n" + CLEAN.replace(",", ";"),
        "Lobby, Monday\n\n" + CLEAN.replace("\n", "\n,,\n\n"),
        CLEAN.upper().replace(",", " , "),
        'Y,note,X,File\n20,"a, b","10,5",a1.png\n"40,25",,30,C:\\shots\\a1.png\n,,,a2.png\n',
    ],
)
def test_tables_as_people_save_them(folder, text):
    dataset = read(folder, text)
    assert [sample.points.tolist() for sample in dataset.samples] == [[[10.5, 20], [30, 40.25]], []]
    assert dataset.summary() == "2 labelled (1 empty), 1 unlabelled; 2 objects"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("file,x,y\na1.png,300,20\n", "row 2.*another resolution"),
        ("file,x,y\na1.png,3,\n", "row 2: y is blank"),
        ("file,x,y\na1.png,nan,2\n", "not a number"),
        ("file,x,y\na1.png,1,5,2,5\n", "more cells"),
        ("file,x,y\nb.png,1,2\n", "no image 'b.png'"),
        ("file;count\na1.png;1.234\n", "thousands or a fraction"),
        ("file,count\na1.png,-1\n", "negative"),
        ("file,count\na1.png,1\na1.png,2\n", "two counts"),
        ("frame,count\n3,1\n", "no frame 3"),
        ("file,x,y,width,height\na1.png,5,5,0,3\n", "no area"),
        ("file,x,y,width\na1.png,5,5,3\n", "needs x,y or"),
    ],
)
def test_bad_tables_are_explained(folder, text, message):
    with pytest.raises(InputError, match=message):
        read(folder, text)


def test_a_blank_count_is_unlabelled_and_zero_is_empty(folder):
    dataset = read(folder, "file,count\na10.png,4\na1.png,\na2.png,0\n")
    assert [(s.path.name, s.count) for s in dataset.samples] == [("a2.png", 0), ("a10.png", 4)]


def test_an_overhanging_box_is_clipped(folder):
    sample = read(folder, "file,x,y,width,height\na1.png,-10,40,30,30\n").samples[0]
    assert sample.boxes.tolist() == [[0, 40, 20, 10]]


def test_an_unreadable_frame_is_named(folder):
    (folder / "a2.png").write_bytes((folder / "a2.png").read_bytes()[:60])
    with pytest.raises(InputError, match=r"a2\.png is damaged"):
        read(folder, CLEAN)


def test_labels_from_a_smaller_copy_are_noticed(plaza, tmp_path):
    (tmp_path / "video.mp4").symlink_to(plaza / "video.mp4")
    samples = read_dataset([plaza], TASKS["crowd"]).samples
    rows = (f"{s.frame},{x / 2},{y / 2}\n" for s in samples for x, y in s.points)
    (tmp_path / "points.csv").write_text("frame,x,y\n" + "".join(rows))
    with pytest.raises(InputError, match="another resolution"):
        read_dataset([tmp_path], TASKS["crowd"])


def test_yolo(tmp_path):
    for split, labels in (("train", "0 .4 .5 .4 .6\n1 .5 .5 .1 .1\n"), ("valid", "")):
        for part in ("images", "labels"):
            (tmp_path / split / part).mkdir(parents=True)
        for name in ("a.JPG", "unlabelled.jpg"):
            cv2.imwrite(str(tmp_path / split / "images" / name), np.zeros((50, 100, 3), np.uint8))
        (tmp_path / split / "labels/a.txt").write_text(labels)
    (tmp_path / "data.yaml").write_text(
        "train: ../train/images\nval: valid/images\nnames: [car, person]\n"
    )
    for root in (tmp_path, tmp_path / "train"):
        dataset = read_dataset([root], TASKS["vehicle"])
        np.testing.assert_allclose(dataset.samples[0].boxes, [BOX], atol=1e-4)
        assert (dataset.samples[0].object_labels, dataset.unlabelled) == (["car"], 1)
    assert read_dataset([tmp_path], TASKS["crowd"]).samples[0].points.tolist() == [[50, 25]]
    assert read_dataset([tmp_path], TASKS["vehicle"], EVAL_SPLITS).samples[0].count == 0


def test_coco(folder):
    coco = {
        "images": [{"id": n, "file_name": f"a{n}.png", "width": 100, "height": 50} for n in (2, 1)],
        "categories": [{"id": 7, "name": "van"}],
        "annotations": [
            {"image_id": 1, "category_id": 7, "bbox": BOX, "iscrowd": c} for c in (0, 1)
        ],
    }
    (folder / "labels.json").write_text(json.dumps(coco))
    first, second = read_folder(folder).samples
    assert (first.boxes.tolist(), first.ignored.tolist(), first.object_labels) == (
        [BOX],
        [BOX],
        ["van"],
    )
    assert second.count == 0
    coco["images"][0]["width"] = 200
    (folder / "labels.json").write_text(json.dumps(coco))
    with pytest.raises(InputError, match="another resolution"):
        read_folder(folder)


def test_mot(folder):
    (folder / "gt").mkdir()
    rows = ["1,1,21,11,40,30,1,1,1", "1,2,5,5,9,9,0,1,1", "1,3,5,5,9,9,1,12,1", "3,2,5,5,9,9,0,7,1"]
    (folder / "gt/gt.txt").write_text("\n".join(rows))
    dataset = read_folder(folder)
    first, third = dataset.samples
    assert (first.boxes.tolist(), len(first.ignored)) == ([BOX], 2)
    assert (third.path.name, third.count, dataset.unlabelled) == ("a10.png", 0, 1)


def test_mot_with_decimal_commas_is_refused(folder):
    (folder / "gt.txt").write_text("1;1;20,5;11;40;30;1;1;1")
    with pytest.raises(InputError, match="decimal points"):
        read_folder(folder)


def test_folders_combine(folder, plaza):
    read(folder, "file,count\na1.png,4\n")
    dataset = read_dataset([plaza, folder, plaza], TASKS["crowd"])
    assert len(dataset.samples) == 61
    with pytest.raises(InputError, match="holds counts, but the vehicle task needs"):
        read_dataset([folder], TASKS["vehicle"])


def test_unusual_photos_are_ordinary():
    picture = np.zeros((20, 40, 3), np.uint8)
    picture[:, :10] = 255
    exif = b"Exif\0\0II*\0" + struct.pack("<IHHHIHHI", 8, 1, 0x112, 3, 1, 6, 0, 0)  # turn clockwise
    jpeg = cv2.imencode(".jpg", picture)[1].tobytes()
    Path("café.JPG").write_bytes(
        jpeg[:2] + b"\xff\xe1" + struct.pack(">H", len(exif) + 2) + exif + jpeg[2:]
    )
    np.testing.assert_allclose(read_image(Path("café.JPG")), np.rot90(picture, -1), atol=10)
    cv2.imwrite("deep.png", np.dstack([picture, np.full((20, 40), 255)]).astype(np.uint16) * 257)
    np.testing.assert_array_equal(read_image(Path("deep.png")), picture)


def test_a_video_is_found_whatever_its_suffix(plaza):
    ffmpeg("-i", plaza / "video.mp4", "-c", "copy", "-f", "mpegts", "clip.xyz")
    Path("notes.nfo").write_text("FFmpeg can draw a text file as a video.\n" * 99)
    Path("points.csv").write_text("frame,x,y\n59,10,10\n")
    assert [sample.name for sample in read_folder(Path()).samples] == ["clip.xyz frame 59"]


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.lists(st.tuples(*[st.integers(1, 2400).map(lambda n: n / 100)] * 4), max_size=4),
    st.text("=+@a,;\"' é", min_size=1, max_size=6).map(lambda name: name.strip(" '") or "x"),
)
def test_what_is_written_is_read_back(folder, boxes, name):
    sample = Sample(folder / "a1.png", origin="checked")
    place_shapes(sample, boxes, (100, 50), True, [name] * len(boxes))
    write_labels(folder / "labels.csv", "boxes", [sample])
    (back,) = read_folder(folder).samples
    np.testing.assert_allclose(back.boxes, sample.boxes, atol=0.01)
    assert (back.object_labels, back.origin) == (sample.object_labels, "checked")
