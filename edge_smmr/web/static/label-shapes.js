// The list of shapes. A row stays in place while it is renamed, so no key or click goes astray.
import { keyOf } from "./label-store.js";
import { byId, element, once } from "./overlay.js";

const KINDS = { region: "Region", zones: "Zone", lines: "Line", ground: "Ground" };
const rows = new Map(); // by key

export const isNamed = (kind) => kind === "zones" || kind === "lines";

/** Add a shape under a name that is free, or replace the one of its kind. */
export function addShape(store, kind, points) {
  const find = (name) => store.shapes.find((shape) => keyOf(shape) === keyOf({ kind, name })) ?? null;
  let [name, number] = [kind, 0];
  while (isNamed(kind) && (!number || find(name))) name = `${kind.slice(0, -1)}${++number}`;
  store.changeShape(find(name), { kind, name, points });
}

function makeRow(store, shape, complain) {
  const row = { shape };
  const field = element("input", { value: shape.name, disabled: !isNamed(shape.kind), ariaLabel: `${KINDS[shape.kind]} name` });
  field.onchange = () => {
    const renamed = { ...row.shape, name: field.value.trim() };
    const isTaken = rows.has(keyOf(renamed)) && renamed.name !== row.shape.name;
    if (isTaken) complain(`There is a "${renamed.name}" already. Choose another name.`);
    if (isTaken || !renamed.name) return void (field.value = row.shape.name);
    rows.delete(keyOf(row.shape));
    rows.set(keyOf(renamed), row);
    store.changeShape(row.shape, renamed);
  };
  field.oncancel = () => (field.value = row.shape.name);
  // Tab goes from name to name.
  const remove = element("button", { title: "Remove", tabIndex: -1, onclick: once(() => store.changeShape(row.shape, null)) }, "✕");
  row.node = element("div", { className: "row" }, element("span", { className: "quiet kind" }, KINDS[shape.kind]), field, remove);
  byId("shapes").append(row.node);
  return row;
}

export function showShapes(store, complain) {
  const shapes = new Map(store.shapes.map((shape) => [keyOf(shape), shape]));
  for (const [key, row] of rows) {
    if (!shapes.has(key) && rows.delete(key)) row.node.remove();
  }
  for (const [key, shape] of shapes) rows.set(key, Object.assign(rows.get(key) ?? makeRow(store, shape, complain), { shape }));
  byId("no-shapes").hidden = rows.size > 0;
  byId("shapes-title").textContent = `Shapes in ${store.settingsName}`;
}

/** As Overlay takes them, scaled by `scale`, which is [x, y]. */
export function scaledShapes(store, scale) {
  const all = { zones: {}, lines: {} };
  for (const { kind, name, points } of store.shapes.filter((shape) => shape.kind !== "ground")) {
    const scaled = points.map((value, index) => value * scale[index % 2]);
    all[kind] = isNamed(kind) ? { ...all[kind], [name]: scaled } : scaled;
  }
  return all;
}
