"""Labelling tools' exports. Each has a person and a car in a.png, and nothing in b.png."""

import json
from pathlib import Path

import cv2
import numpy as np
import pytest

from edge_smmr.data.folder import read_dataset, read_folder
from edge_smmr.data.splits import EVAL_SPLITS
from edge_smmr.errors import InputError
from edge_smmr.tasks import TASKS

OBJECTS = {"person": (20, 10, 60, 40), "car": (70, 5, 90, 25)}  # corners, on 100 x 50
YOLO = "0 .4 .5 .4 .6{0}\n1 .8 .3 .2 .4{0}\n"


def each(template):
    return "".join(template.format(name, *corners) for name, corners in OBJECTS.items())


def labelme(shapes):
    return json.dumps({"version": "5", "shapes": shapes, "imagePath": "..\\gone\\x.png"})


def studio(name, results):
    data = {"image": f"/data/upload/3/0a1b2c3d-{name}"}
    return {"id": 1, "annotations": [{"result": results}], "data": data}


VOC = each(
    "<object><name>{}</name><bndbox><xmin>{}</xmin><ymin>{}</ymin>"
    "<xmax>{}</xmax><ymax>{}</ymax></bndbox></object>"
)
CVAT = each('<box label="{}" xtl="{}" ytl="{}" xbr="{}" ybr="{}"/>')
MASKS = (
    '<mask label="person" rle="0, 9" left="20" top="10" width="40" height="30"/>'
    '<skeleton label="car"><points points="70,5"/><points points="90,25"/>'
    '<points outside="1" points="0,0"/></skeleton>'
)
IMAGES = (
    '<annotations><image id="0" name="a.png">{}</image><image id="1" name="b.png"/></annotations>'
)
RECTANGLES = [
    {
        "type": "rectanglelabels",
        "value": {
            "x": x,
            "y": 2 * y,
            "width": r - x,
            "height": 2 * (b - y),
            "rectanglelabels": [n],
        },
    }
    for n, (x, y, r, b) in OBJECTS.items()
]
EXPORTS = {
    "voc": {"a.xml": f"<annotation>{VOC}</annotation>", "b.xml": "<annotation></annotation>"},
    "cvat-voc": {
        "Annotations/a.xml": f"<annotation>{VOC}</annotation>",
        "ImageSets/Main/default.txt": "a\nb\n",
    },
    "cvat": {"annotations.xml": IMAGES.format(CVAT)},
    "cvat-masks": {"annotations.xml": IMAGES.format(MASKS)},
    "labelme": {
        "a.json": labelme(
            [
                {"label": n, "shape_type": "rectangle", "points": [c[2:], c[:2]]}
                for n, c in OBJECTS.items()
            ]
        ),
        "b.json": labelme([]),
    },
    "label-studio": {"all.json": json.dumps([studio("a.png", RECTANGLES), studio("b.png", [])])},
    "corners": {
        "a.csv": "filename,width,height,class,xmin,ymin,xmax,ymax\n"
        + each("a.png,100,50,{},{},{},{},{}\n")
        + "b.png,100,50,,,,,\n"
    },
    "labelimg": {"a.txt": YOLO.format(""), "b.txt": "", "classes.txt": "person\ncar\n"},
    "cvat-yolo": {
        "a.txt": YOLO.format(""),
        "obj.names": "person\ncar",
        "train.txt": "data/obj_train_data/a.png\ndata/obj_train_data/b.png\n",
    },
    "pose-unmarked": {
        "a.txt": "0 .4 .5 .4 .6 .8 7\n1 .8 .3 .2 .4 .75 .2 .85 .4\n",
        "b.txt": "",
        "a.names": "person\ncar",
    },
    "outlines": {
        "a.txt": "0 .2 .2 .6 .2 .4 .8\n1 .7 .1 .9 .1 .9 .5 .7 .5\n",
        "b.txt": "",
        "a.names": "person\ncar",
    },
    "pose": {"a.txt": YOLO.format(" .1 .1 2 0 0 0"), "b.txt": "", "a.names": "person\ncar"},
}


def write(files, pictures=("a.png", "b.png")):
    for name in (*files, *pictures):
        (path := Path("set", name)).parent.mkdir(parents=True, exist_ok=True)
        if name in files:
            path.write_text(files[name])
        else:
            cv2.imwrite(str(path), np.zeros((50, 100, 3), np.uint8))
    return Path("set")


@pytest.mark.parametrize("export", EXPORTS)
def test_every_export_gives_the_same_labels(export):
    full, empty = read_folder(write(EXPORTS[export])).samples
    np.testing.assert_allclose(full.boxes, [[20, 10, 40, 30], [70, 5, 20, 20]], atol=1e-3)
    assert (full.object_labels, empty.path.name, empty.count) == (list(OBJECTS), "b.png", 0)


def test_cvat_subsets_stay_apart_though_their_names_are_equal():
    images = (
        f'<image id="0" name="a.png" subset="Train">{CVAT}</image>'
        '<image id="1" name="a.png" subset="Validation"/>'
    )
    pictures = ("images/Train/a.png", "images/Validation/a.png")
    folder = write({"annotations.xml": f"<annotations>{images}</annotations>"}, pictures)
    found = [read_folder(folder).samples, read_folder(folder, EVAL_SPLITS).samples]
    assert [[(s.path.parent.name, s.count) for s in each] for each in found] == [
        [("Train", 2)],
        [("Validation", 0)],
    ]


def test_mot_frames_may_be_named_from_0():
    folder = write({"gt/gt.txt": "2,1,21,11,40,30,1,1,1\n"}, ("img1/0.jpg", "img1/1.jpg"))
    assert [s.path.name for s in read_folder(folder).samples if s.count] == ["1.jpg"]


def test_classes_are_chosen():
    folder = write({"a.csv": "file,x,y,label\na.png,1,1,man\na.png,2,2,Woman\na.png,3,3,dog\n"})
    with pytest.raises(InputError, match="--classes"):
        read_dataset([folder], TASKS["crowd"])
    assert read_dataset([folder], TASKS["crowd"], classes=["man", "woman"]).samples[0].count == 2
    with pytest.raises(InputError, match="no such class"):
        read_dataset([folder], TASKS["crowd"], classes=["man", "wman"])


def test_a_few_strays_are_left_out_and_counted(caplog):
    folder = write({"a.csv": "file,x,y\n" + "a.png,5,5\n" * 500 + "a.png,900,5\n" * 3})
    assert read_folder(folder).samples[0].count == 500
    assert "3 of 503" in caplog.text


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ("file,label,bbox\na.png,car,1 2 3 4\n", "has the columns"),
        ('file,x,y,note\na.png,1,1,"tall\nb.png,2,2,\n', "quot"),
        ("frame,count\n1,4\n", "could be"),
    ],
)
def test_a_table_that_would_mislead_is_refused(table, message):
    pictures = ("1.png", "2.png") if table.startswith("frame") else ("a.png", "b.png")
    with pytest.raises(InputError, match=message):
        read_folder(write({"a.csv": table}, pictures))
