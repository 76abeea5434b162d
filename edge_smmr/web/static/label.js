import { Store } from "./label-store.js";
import { closes, corners, grabBox, grabPoint, hasMoved, markAt } from "./label-tools.js";
import { CLASS_COLOURS, Overlay, byId, element } from "./overlay.js";

const ORIGINS = {
  checked: ["Checked by you", "✓", "good"],
  model: ["The teacher's labels", "?", "warn"],
  given: ["Labelled", "•", "quiet"],
  none: ["Not labelled", "", "quiet"],
};
const POLYGON_HINT = "Click its corners, then the first one again.";
const HINTS = {
  points: "Click to add a person, drag to move one.",
  boxes: "Drag to draw a box. Click one to move, resize or rename it.",
  region: `What counts: ${POLYGON_HINT.toLowerCase()}`,
  zones: POLYGON_HINT,
  lines: "Click its two ends.",
};

const store = new Store(await (await fetch("session")).json(), (text) => {
  byId("saved").textContent = text;
  byId("saved").className = `badge ${{ Saved: "good", Saving: "quiet" }[text] ?? "bad"}`;
});
const overlay = new Overlay(byId("picture"));
const hasBoxes = store.kind === "boxes";
const view = { position: 0, picture: null, tool: "labels", label: store.classes[0], selected: -1, drag: null, draft: [] };

const frame = () => store.frames[view.position];
const marks = () => frame().marks ?? [];
const reach = () => 9 / overlay.scale;
const colour = (label) => CLASS_COLOURS[Math.max(0, store.classes.indexOf(label)) % CLASS_COLOURS.length];
const locate = (event) => overlay.locate(event).map((at, axis) => Math.max(0, Math.min(at, overlay.size[axis])));
// Shapes are kept in the pixels of the first frame, and frames may differ in size.
const shapeScale = () => store.size[0] / overlay.size[0];

function draw() {
  overlay.begin(view.picture, view.picture ? [view.picture.width, view.picture.height] : overlay.size);
  if (view.isBare || !view.picture) return;
  const fit = (flat) => flat?.map((value) => value / shapeScale());
  const fitAll = (named) => Object.fromEntries(Object.entries(named).map(([name, flat]) => [name, fit(flat)]));
  overlay.shapes({ region: fit(store.shapes.region), zones: fitAll(store.shapes.zones), lines: fitAll(store.shapes.lines) });
  const shown = [...marks()];
  if (view.drag?.at) shown[view.drag.index] = { label: view.label, ...shown[view.drag.index], at: view.drag.at };
  shown.forEach(({ at, label }, index) => {
    if (!hasBoxes) return overlay.dot(at, index === view.selected ? "#fff" : colour());
    overlay.box(at, index === view.selected || at[2] * overlay.scale > 45 ? label : "", colour(label));
    if (index === view.selected) corners(at).forEach((corner) => overlay.dot(corner, "#fff", 4));
  });
  if (view.draft.length) overlay.path([...view.draft, view.pointer], "#fff");
  view.draft.forEach((point) => overlay.dot(point, "#fff", 4));
}

function choice(text, note, isChosen, onclick) {
  return element("button", { onclick, ariaPressed: isChosen }, element("span", {}, text), note);
}

function shapeRow(kind, name) {
  const remove = () => changeShapes((shapes) => (kind === "region" ? (shapes.region = null) : delete shapes[kind][name]));
  const rename = ({ target }) =>
    changeShapes((shapes) => {
      const wanted = target.value.trim();
      if (!wanted || wanted in shapes[kind]) return;
      shapes[kind][wanted] = shapes[kind][name];
      delete shapes[kind][name];
    });
  const field = element("input", { value: name, disabled: kind === "region", onchange: rename, ariaLabel: "Name" });
  return element("div", { className: "row" }, field, element("button", { onclick: remove, title: "Remove" }, "✕"));
}

function showShapes() {
  const { region, zones, lines } = store.shapes;
  const rows = [
    ...(region ? [shapeRow("region", "region")] : []),
    ...Object.keys(zones).map((name) => shapeRow("zones", name)),
    ...Object.keys(lines).map((name) => shapeRow("lines", name)),
  ];
  byId("shapes").replaceChildren(...(rows.length ? rows : [element("span", { className: "quiet" }, "None yet.")]));
}

function show() {
  const checked = store.frames.filter(({ origin }) => origin === "checked").length;
  byId("progress").textContent = `${checked} of ${store.frames.length} checked`;
  byId("frames").replaceChildren(
    ...store.frames.map(({ name, origin }, position) => {
      const [, sign, className] = ORIGINS[origin];
      return choice(name, element("span", { className }, sign), position === view.position, () => go(position));
    }),
  );
  byId("frames").children[view.position].scrollIntoView({ block: "nearest" });
  byId("classes").replaceChildren(
    ...store.classes.map((label, index) => {
      const button = choice(label, element("kbd", {}, index + 1), label === view.label, () => chooseClass(label));
      button.style.borderLeft = `6px solid ${colour(label)}`;
      return button;
    }),
  );
  for (const button of byId("tools").children) button.ariaPressed = button.dataset.tool === view.tool;
  byId("hint").textContent = HINTS[view.tool === "labels" ? store.kind : view.tool];
  byId("origin").textContent = ORIGINS[frame().origin][0];
  byId("count").textContent = frame().marks?.length ?? frame().count ?? "–";
  byId("confirm").disabled = frame().origin === "none";
  byId("undo").disabled = !store.canUndo;
  showShapes();
  draw();
}

async function go(position) {
  if (!store.frames[position]) return show();
  Object.assign(view, { position, selected: -1, drag: null, picture: null });
  overlay.resetZoom();
  show();
  const picture = element("img", { src: `picture?id=${frame().id}` });
  try {
    await picture.decode();
  } catch {
    byId("hint").textContent = `${frame().name} cannot be read.`;
    return;
  }
  if (position === view.position) view.picture = picture;
  draw();
}

function changeMarks(edit) {
  store.change(view.position, (changed) => {
    Object.assign(changed, { marks: changed.marks ?? [], count: null });
    edit(changed.marks);
  });
  show();
}

function changeShapes(edit) {
  store.change("shapes", edit);
  show();
}

function remove(index) {
  view.selected = -1;
  if (index >= 0) changeMarks((all) => all.splice(index, 1));
}

function chooseClass(label) {
  if (label === undefined || !hasBoxes) return;
  view.label = label;
  if (view.selected >= 0) changeMarks((all) => (all[view.selected].label = label));
  else show();
}

function chooseTool(tool) {
  Object.assign(view, { tool, draft: [], selected: -1 });
  show();
}

function finishShape() {
  const { tool } = view;
  const flat = view.draft.flat().map((value) => Math.round(value * shapeScale()));
  view.draft = [];
  changeShapes((shapes) => {
    if (tool === "region") return (shapes.region = flat);
    let number = 1;
    while (`${tool.slice(0, -1)}${number}` in shapes[tool]) number += 1;
    shapes[tool][`${tool.slice(0, -1)}${number}`] = flat;
  });
}

function addCorner(at) {
  if (closes(view.draft, at, reach())) return finishShape();
  if (view.draft.length && !hasMoved(view.draft.at(-1), at, reach())) return;
  view.draft.push(at);
  if (view.tool === "lines" && view.draft.length === 2) finishShape();
}

function confirmFrame() {
  if (view.draft.length > 2) return finishShape();
  // Confirming a frame that has no labels would call it empty.
  if (frame().origin !== "none") store.change(view.position, () => {});
  go(view.position + 1);
}

function revisit(key) {
  view.selected = -1;
  if (typeof key === "number" && key !== view.position) go(key);
  else show();
}

const canvas = byId("picture");
canvas.oncontextmenu = (event) => {
  event.preventDefault();
  if (view.tool === "labels") remove(markAt(marks(), locate(event), reach()));
};
canvas.onpointerdown = (event) => {
  const from = (view.pointer = locate(event));
  if (event.button !== 0 || !view.picture) return;
  if (view.tool !== "labels") return addCorner(from);
  if (!hasBoxes && hasMoved(from, overlay.locate(event), reach())) return; // beside the picture
  canvas.setPointerCapture(event.pointerId);
  view.drag = { from, ...(hasBoxes ? grabBox : grabPoint)(marks(), from, reach(), view.selected, overlay.size) };
};
canvas.onpointermove = (event) => {
  const { drag } = view;
  view.pointer = locate(event);
  if (drag && (drag.at || hasMoved(drag.from, view.pointer, reach()))) drag.at = drag.shape(view.pointer);
  if (drag || view.draft.length) draw();
};
canvas.onpointerup = () => {
  const { drag } = view;
  view.drag = null;
  if (!drag) return draw();
  const at = drag.at ?? (!hasBoxes && drag.index === marks().length ? drag.from : null);
  if (!at || at.slice(2).some((side) => side < 1)) {
    view.selected = markAt(marks(), drag.from, reach());
    return draw();
  }
  view.selected = drag.index;
  changeMarks((all) => (all[drag.index] = { label: view.label, ...all[drag.index], at }));
};
canvas.onwheel = (event) => {
  event.preventDefault();
  overlay.zoomAt(event, event.deltaY < 0 ? 1.25 : 0.8);
  draw();
};

const markEmpty = () => changeMarks((all) => all.splice(0));
const KEYS = {
  arrowleft: () => go(view.position - 1),
  arrowright: () => go(view.position + 1),
  enter: confirmFrame,
  escape: () => chooseTool(view.draft.length ? view.tool : "labels"),
  delete: () => remove(view.selected),
  backspace: () => remove(view.selected),
  e: markEmpty,
  c: () => byId("typed-count").focus(),
  u: () => revisit(store.undo()),
  a: () => chooseTool("labels"),
  r: () => chooseTool("region"),
  z: () => chooseTool("zones"),
  l: () => chooseTool("lines"),
  h: () => hide(true),
};

function hide(isBare) {
  view.isBare = isBare;
  draw();
}

onkeyup = ({ key }) => key.toLowerCase() === "h" && hide(false);
onkeydown = (event) => {
  const key = event.key.toLowerCase();
  if (event.target.tagName === "INPUT") return void (["enter", "escape"].includes(key) && event.target.blur());
  const history = { z: () => revisit(event.shiftKey ? store.redo() : store.undo()), y: () => revisit(store.redo()) };
  const numbered = /^[1-9]$/.test(key) ? () => chooseClass(store.classes[key - 1]) : undefined;
  const action = event.ctrlKey || event.metaKey ? history[key] : (KEYS[key] ?? numbered);
  if (!action || event.altKey) return;
  event.preventDefault();
  action();
};
onresize = draw;

byId("typed-count").onchange = ({ target }) => {
  const count = target.valueAsNumber;
  target.value = "";
  if (count >= 0) store.change(view.position, (changed) => Object.assign(changed, { marks: null, count }));
  show();
};
byId("new-class").onchange = ({ target }) => {
  const label = target.value.trim();
  target.value = "";
  if (label && !store.classes.includes(label)) store.classes.push(label);
  if (label) chooseClass(label);
};
byId("confirm").onclick = confirmFrame;
byId("empty").onclick = markEmpty;
byId("undo").onclick = KEYS.u;
for (const button of byId("tools").children) button.onclick = () => chooseTool(button.dataset.tool);
byId("labels-name").textContent = hasBoxes ? "Boxes" : "People";
byId("naming").hidden = !hasBoxes;
byId("counting").hidden = !store.takesCounts;
byId("shapes-title").textContent = `Shapes in ${store.settingsName}`;
go(0);
