// Ground points on the label page: pixels with their places in metres, and a grid to check them by.
import { addShape } from "./label-shapes.js";
import { byId, element, pairs } from "./overlay.js";

const COLOUR = "#ff7ae0";
const number = (field) => (field.value.trim() ? Number(field.value.replace(",", ".")) : NaN);
const fields = () => [...byId("places").querySelectorAll("input")];

/** Each as [x, y, east, north]. */
function savedPoints(store) {
  const numbers = store.shapes.find(({ kind }) => kind === "ground")?.points ?? [];
  return pairs(pairs(numbers)).map((point) => point.flat());
}

/** Start from the saved points, so that they can be corrected or added to. */
export function editGround(view) {
  const points = savedPoints(view.store);
  view.draft = points.map((point) => point.slice(0, 2).map((at, axis) => at * view.shapeScale[axis]));
  showGround(view);
  fields().forEach((field, index) => (field.value = points[index >> 1][2 + (index % 2)]));
}

export function showGround(view) {
  const [list, wanted] = [byId("places"), view.tool === "ground" ? view.draft.length : 0];
  byId("ground").hidden = view.tool !== "ground";
  byId("rectangle").hidden = wanted !== 4;
  byId("save-ground").disabled = wanted < 4;
  while (list.children.length > wanted) list.lastChild.remove();
  while (list.children.length < wanted) {
    const name = list.children.length + 1;
    const field = (axis) => element("input", { placeholder: `${axis}, m`, ariaLabel: `Point ${name}, metres ${axis}` });
    list.append(element("div", { className: "row" }, element("b", {}, name), field("east"), field("north")));
  }
}

/** A point that has its place already is saved as soon as it is moved. */
export function groundMoved(view) {
  if (savedPoints(view.store).length === view.draft.length) byId("save-ground").click();
}

export function listenToGround(view, complain) {
  byId("rectangle").oninput = () => {
    const [first, second] = [...byId("rectangle").querySelectorAll("input")].map(number);
    const corners = [0, 0, first, 0, first, second, 0, second];
    if (first > 0 && second > 0) fields().forEach((field, index) => (field.value = corners[index]));
  };
  byId("save-ground").onclick = () => {
    const places = fields().map(number);
    if (!places.every(Number.isFinite)) return complain("Give the rectangle's two sides, or each point's place, in metres.");
    const pixels = view.draft.map((point) => point.map((at, axis) => Math.round((10 * at) / view.shapeScale[axis]) / 10));
    addShape(view.store, "ground", pixels.flatMap((pixel, index) => [...pixel, ...places.slice(2 * index, 2 * index + 2)]));
  };
}

export function drawGround({ overlay, store, tool, draft, shapeScale }) {
  if (tool !== "ground") return;
  const [step, lines] = store.grid ?? [0, []];
  overlay.context.save();
  overlay.context.lineWidth /= 2;
  overlay.context.clip(new Path2D(`M0 0H${overlay.size[0]}V${overlay.size[1]}H0Z`));
  for (const line of lines) overlay.path(pairs(line.map((at, index) => at * shapeScale[index % 2])), COLOUR);
  overlay.context.restore();
  if (step) overlay.tag(`Each square is ${step} m. Check them against what you know.`, [0, overlay.size[1]], COLOUR);
  draft.forEach((point, index) => overlay.tag(index + 1, point, COLOUR));
}
