// The frame on the label page: drawing it, and what taps and drags on it do.
import { listen } from "./gestures.js";
import { drawGround, groundMoved } from "./label-ground.js";
import { closes, corners, distance, grabBox, grabPoint, markAt } from "./label-marks.js";
import { addShape, scaledShapes } from "./label-shapes.js";
import { CLASS_COLOURS, Overlay } from "./overlay.js";

const rounded = (at) => at.map((value) => Math.round(value * 100) / 100);

export class FrameCanvas {
  name = null; // of the frame
  picture = null;
  tool = "labels";
  label = null; // of the next box
  selected = -1;
  draft = []; // the corners of a shape so far
  isBare = false;
  reach = 0;
  #pointer = [0, 0];
  #dragged = null;

  /** `changed` is called when the selection or the draft changes. */
  constructor(canvas, store, changed) {
    Object.assign(this, { store, changed, overlay: new Overlay(canvas) });
    this.cancelPress = listen(this.overlay, this);
    new ResizeObserver(() => this.draw()).observe(canvas);
  }

  get marks() {
    return this.store.frames.get(this.name).marks ?? [];
  }

  get #hasBoxes() {
    return this.store.kind === "boxes";
  }

  /** The file's pixels to this picture's. */
  get shapeScale() {
    return this.overlay.size.map((side, axis) => side / this.store.shapeSize[axis]);
  }

  colour(label) {
    return CLASS_COLOURS[Math.max(0, this.store.classes.indexOf(label)) % CLASS_COLOURS.length];
  }

  setMarks(marks, selected = -1) {
    this.store.changeFrame(this.name, { marks, count: null });
    this.selected = selected;
    this.changed();
  }

  removeMark(index) {
    if (index >= 0) this.setMarks(this.marks.toSpliced(index, 1));
  }

  finishShape() {
    const points = this.draft.flat().map((value, index) => Math.round(value / this.shapeScale[index % 2]));
    this.draft = [];
    addShape(this.store, this.tool, points);
  }

  tap(at, isBeside) {
    if (!this.picture) return;
    this.#pointer = at;
    const index = markAt(this.marks, at, this.reach);
    if (this.tool !== "labels") this.#addCorner(at);
    else if (index >= 0 || this.#hasBoxes || isBeside) this.selected = index;
    else this.setMarks([...this.marks, { at: rounded(at), label: this.label }]);
    this.changed();
  }

  drag(from) {
    if (!this.picture) return undefined;
    const corner = this.draft.findIndex((point) => distance(point, from) < this.reach);
    if (this.tool === "ground" && corner >= 0) return { move: (to) => (this.draft[corner] = to), end: () => groundMoved(this) };
    if (this.tool !== "labels") {
      // Pressing, sliding and lifting places a corner where it lifts; a line can be one stroke.
      if (this.tool === "lines" && !this.draft.length) this.draft = [from];
      return { move: () => {}, end: () => this.tap(this.#pointer) };
    }
    const { index, shape } = (this.#hasBoxes ? grabBox : grabPoint)(this.marks, from, this.reach, this.selected, this.overlay.size);
    const isNew = index === this.marks.length;
    if (isNew && !this.#hasBoxes) return undefined; // a swipe is no person
    const label = this.marks[index]?.label ?? this.label;
    const move = (to) => (this.#dragged = this.marks.toSpliced(index, 1, { at: rounded(shape(to)), label }));
    const end = () => {
      const marks = this.#dragged;
      this.cancel();
      // A new box is not selected, so that choosing the next one's class leaves it alone.
      if (marks[index].at.slice(2).every((side) => side >= 1)) this.setMarks(marks, isNew ? -1 : index);
    };
    return { move, end };
  }

  remove(at) {
    if (this.picture && this.tool === "labels") this.removeMark(markAt(this.marks, at, this.reach));
  }

  hover(at) {
    this.#pointer = at;
    this.draw();
  }

  cancel() {
    this.#dragged = null;
    this.draw();
  }

  #addCorner(at) {
    if (this.tool !== "ground" && closes(this.draft, at, this.reach)) return this.finishShape();
    if (this.draft.length && distance(this.draft.at(-1), at) < this.reach / 2) return;
    this.draft.push(at);
    if (this.tool === "lines" && this.draft.length === 2) this.finishShape();
  }

  draw() {
    const { overlay, picture, selected } = this;
    overlay.begin(picture, picture ? [picture.width, picture.height] : overlay.size);
    if (this.isBare || !picture) return;
    overlay.shapes(scaledShapes(this.store, this.shapeScale));
    (this.#dragged ?? this.marks).forEach(({ at, label }, index) => {
      if (!this.#hasBoxes) return overlay.dot(at, index === selected ? "#fff" : this.colour(label));
      overlay.box(at, index === selected || at[2] * overlay.scale > 45 ? label : "", this.colour(label));
      if (index === selected) corners(at).forEach((corner) => overlay.dot(corner, "#fff", 4));
    });
    drawGround(this);
    if (this.draft.length) overlay.path(this.tool === "ground" ? this.draft : [...this.draft, this.#pointer], "#fff");
    this.draft.forEach((point) => overlay.dot(point, "#fff", 4));
  }
}
