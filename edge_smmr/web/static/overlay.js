// Drawing on a picture, in the picture's own pixels. The preview and the label page share it.

export const CLASS_COLOURS = ["#3cdc50", "#32aaff", "#ffa03c", "#e65adc", "#e6e646", "#ff6e6e"];
const SHAPE_COLOURS = { region: "#ffffff", zones: "#50d2ff", lines: "#ffdc3c" };
const FULL_HEAT = 90; // people, were the whole frame this dense

export const byId = (id) => document.getElementById(id);

/** An element whose children are nodes or plain text; text is never parsed as HTML. */
export function element(tag, properties = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

/** A click handler that a double click runs only once. */
export const once = (action) => (event) => event.detail < 2 && action();

export const pairs = (flat) => Array.from({ length: flat.length / 2 }, (_, i) => flat.slice(2 * i, 2 * i + 2));

/** Two points are a rectangle's opposite corners. */
const polygon = ([x1, y1, x2, y2, ...more]) => pairs(more.length ? [x1, y1, x2, y2, ...more] : [x1, y1, x2, y1, x2, y2, x1, y2]);

export class Overlay {
  constructor(canvas) {
    this.canvas = canvas;
    this.context = canvas.getContext("2d");
    this.size = [1, 1];
    this.resetZoom();
  }

  resetZoom() {
    this.zoom = 1;
    this.pan = [0, 0];
  }

  /** Zoom, so that the place under the pointer stays there, or moves to `to`. */
  zoomAt(event, factor, to = event) {
    const before = this.locate(event);
    this.zoom = Math.min(12, this.zoom * factor);
    if (this.zoom <= 1) return this.resetZoom();
    const after = this.locate(to);
    this.pan = this.pan.map((offset, axis) => {
      const most = (this.size[axis] * this.scale) / 2;
      return Math.max(-most, Math.min(most, offset + (after[axis] - before[axis]) * this.scale));
    });
  }

  /** Screen pixels to a picture's pixel. */
  get scale() {
    return this.zoom * Math.min(this.canvas.clientWidth / this.size[0], this.canvas.clientHeight / this.size[1]);
  }

  get corner() {
    const room = [this.canvas.clientWidth, this.canvas.clientHeight];
    return room.map((side, axis) => (side - this.size[axis] * this.scale) / 2 + this.pan[axis]);
  }

  locate(event) {
    const { left, top } = this.canvas.getBoundingClientRect();
    return [event.clientX - left, event.clientY - top].map((at, axis) => (at - this.corner[axis]) / this.scale);
  }

  /** Clear the canvas and draw the picture, if there is one. */
  begin(picture, size) {
    const density = devicePixelRatio;
    this.size = size;
    this.canvas.width = this.canvas.clientWidth * density;
    this.canvas.height = this.canvas.clientHeight * density;
    this.context.scale(density, density);
    this.context.translate(...this.corner);
    this.context.scale(this.scale, this.scale);
    this.context.lineWidth = 2 / this.scale;
    if (picture) this.context.drawImage(picture, 0, 0, ...size);
  }

  /** In place of a picture. */
  blank() {
    this.context.fillStyle = "#272e39";
    this.context.fillRect(0, 0, ...this.size);
  }

  heat(rows) {
    const cells = element("canvas", { width: rows[0].length, height: rows.length });
    const colours = rows.flat().flatMap((people) => {
      const heat = Math.min(1, (people * cells.width * cells.height) / FULL_HEAT);
      return [255, 230 * (1 - heat), 30, 200 * Math.min(0.8, 1.6 * heat)];
    });
    cells.getContext("2d").putImageData(new ImageData(new Uint8ClampedArray(colours), cells.width), 0, 0);
    this.context.drawImage(cells, 0, 0, ...this.size);
  }

  tag(text, [x, y], colour) {
    const { context, scale } = this;
    context.font = `${12 / scale}px system-ui`;
    const width = context.measureText(text).width + 8 / scale;
    [x, y] = [Math.min(x, this.size[0] - width), Math.max(y, 16 / scale)];
    context.fillStyle = colour;
    context.fillRect(x, y - 16 / scale, width, 16 / scale);
    context.fillStyle = "#111";
    context.fillText(text, x + 4 / scale, y - 4 / scale);
  }

  dot([x, y], colour, radius = 5) {
    const { context } = this;
    context.beginPath();
    context.arc(x, y, radius / this.scale, 0, 2 * Math.PI);
    Object.assign(context, { fillStyle: colour, strokeStyle: "#111" });
    context.fill();
    context.stroke();
  }

  box(box, text, colour) {
    this.context.strokeStyle = colour;
    this.context.strokeRect(...box);
    if (text) this.tag(text, box, colour);
  }

  path(points, colour, closed) {
    const { context } = this;
    context.beginPath();
    points.forEach((point) => context.lineTo(...point));
    if (closed) context.closePath();
    context.strokeStyle = colour;
    context.stroke();
  }

  shapes({ region, zones, lines }) {
    if (region) this.path(polygon(region), SHAPE_COLOURS.region, true);
    if (region) this.tag("region", region, SHAPE_COLOURS.region);
    for (const [name, flat] of Object.entries(zones)) {
      this.path(polygon(flat), SHAPE_COLOURS.zones, true);
      this.tag(name, flat, SHAPE_COLOURS.zones);
    }
    for (const [name, [x1, y1, x2, y2]] of Object.entries(lines)) {
      const reach = 30 / this.scale / Math.hypot(x2 - x1, y2 - y1);
      const middle = [(x1 + x2) / 2, (y1 + y2) / 2];
      const tip = [middle[0] - (y2 - y1) * reach, middle[1] + (x2 - x1) * reach];
      this.path([[x1, y1], [x2, y2]], SHAPE_COLOURS.lines);
      this.path([middle, tip], SHAPE_COLOURS.lines);
      this.tag("in", [tip[0] - 9 / this.scale, tip[1] + 8 / this.scale], SHAPE_COLOURS.lines);
      this.tag(name, [x1, y1], SHAPE_COLOURS.lines);
    }
  }
}
