"""Pascal VOC: one XML file a picture."""

from pathlib import Path
from xml.etree.ElementTree import Element, parse

from edge_smmr.console import log
from edge_smmr.data.annotations import (
    Annotated,
    Mark,
    annotated,
    bounding_box,
    class_name,
    is_set,
    reading,
    to_dataset,
)
from edge_smmr.data.dataset import Dataset
from edge_smmr.data.pictures import ImageIndex, label_files
from edge_smmr.data.splits import Splits, choose_split
from edge_smmr.data.table import CORNERS, check_size, read_text, starts_with
from edge_smmr.images import list_files


def read_voc(folder: Path, splits: Splits) -> Dataset | None:
    files = [path for path in label_files(folder, ".xml") if starts_with(path, r"<annotation[\s>]")]
    if not files:
        return None
    index, (listing, stems) = ImageIndex(folder), _listed(folder, splits)
    by_stem = {path.stem: path for path in files}
    pictures = [
        # CVAT writes no file for a picture with nothing in it.
        _read(by_stem[stem], index)
        if stem in by_stem
        else Annotated(index.find(stem, str(listing)))
        for stem in stems or by_stem
    ]
    return to_dataset(pictures, index)


def _listed(folder: Path, splits: Splits) -> tuple[Path | None, list[str]]:
    """The split's list, and the names in it. A class's own lists have an underscore."""
    sets = folder / "ImageSets/Main"
    lists = (
        {p.name: p for p in list_files(sets, {".txt"}) if "_" not in p.stem}
        if sets.is_dir()
        else {}
    )
    name = next(iter(lists)) if len(lists) == 1 else choose_split(lists, splits)
    if name is None:
        return None, []
    log.info("%s: using the pictures in %s", folder, name)
    return lists[name], list(
        dict.fromkeys(filter(None, map(str.strip, read_text(lists[name]).splitlines())))
    )


def _read(path: Path, index: ImageIndex) -> Annotated:
    check_size(path)
    with reading(path, "Pascal VOC XML, with a name and a bndbox for each object"):
        root = parse(path).getroot()
        image = index.beside(path) or index.find(root.findtext("filename") or path.stem, str(path))
        picture = annotated(
            image, (root.findtext("size/width"), root.findtext("size/height")), path
        )
        picture.marks = [
            _mark(item, f"{path}, object {n}") for n, item in enumerate(root.findall("object"), 1)
        ]
    return picture


def _mark(item: Element, place: str) -> Mark:
    corners = [float(item.findtext(f"bndbox/{name}", "")) for name in CORNERS]
    name, is_ignored = class_name(item.findtext("name")), is_set(item.findtext("difficult"))
    return Mark(name, bounding_box(corners), place, is_ignored)
