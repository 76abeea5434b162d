// The label page: its buttons, lists and keys.
import { FrameCanvas } from "./label-canvas.js";
import { editGround, listenToGround, showGround } from "./label-ground.js";
import { showShapes } from "./label-shapes.js";
import { Store } from "./label-store.js";
import { byId, element, once } from "./overlay.js";

const ORIGINS = {
  checked: ["Checked by you", "✓", "good"],
  model: ["The teacher's labels", "?", "warn"],
  given: ["Labelled", "•", "quiet"],
  none: ["Not labelled", "", "quiet"],
};
const POLYGON_HINT = "Click its corners, then the first one again.";
const HINTS = {
  points: "Click to add a person. Drag one to move them, or click one to remove them with Remove.",
  boxes: "Choose a class, then drag to draw a box. Click one to move, resize, rename or remove it.",
  region: `What counts: ${POLYGON_HINT.toLowerCase()}`,
  zones: POLYGON_HINT,
  lines: "Click its two ends.",
  ground: "For speeds: click round the four corners of a rectangle on the ground, or four or more points whose places you know.",
};
const UNREAD = "This picture did not load. Trying again.";
const NOTICE_MILLISECONDS = 10_000;

const store = new Store({ changed: show, refused: complain, remarked: (text) => complain(text, "quiet"), keepsMine });
const view = new FrameCanvas(byId("picture"), store, show);
let notice = { text: "", until: 0 };
let hasJustClicked = false; // a button that does more than move the view
let shownMarks; // to tell when they change under a selection or a drag

const names = () => [...store.frames.keys()];
const frame = () => store.frames.get(view.name);

function complain(text, tone = "bad") {
  notice = { text, tone, until: Date.now() + NOTICE_MILLISECONDS };
  show();
}

function keepsMine({ name, before, after }) {
  const dialog = byId("conflict");
  byId("disputed").textContent = name ?? (before ?? after).name;
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.onclose = () => (dialog.returnValue ? resolve(dialog.returnValue === "mine") : dialog.showModal());
  });
}

/** Buttons are kept from one call to the next, so that a click or the focus is never lost. */
function showChoices(list, choices, chosen, choose, describe) {
  while (list.children.length > choices.length) list.lastChild.remove();
  choices.forEach((choice, index) => {
    const button = list.children[index] ?? list.appendChild(element("button", {}, element("span"), element("span")));
    Object.assign(button, { onclick: () => choose(choice), className: "moves", ariaPressed: choice === chosen });
    if (button.firstChild.textContent !== choice) button.firstChild.textContent = choice;
    describe(button, choice, index);
  });
}

function showSaving() {
  const { trouble, isSaved } = store;
  const [text, tone] = trouble ? [isSaved ? "Cannot save" : "Not saved", "bad"] : isSaved ? ["Saved", "good"] : ["Saving", "quiet"];
  Object.assign(byId("saved"), { textContent: text, className: `badge ${tone}` });
  byId("notice").textContent = trouble || (Date.now() < notice.until ? notice.text : "");
  byId("notice").className = trouble ? "bad" : notice.tone;
}

function show() {
  showSaving();
  if (!store.frames) return;
  if (!view.name) return go(names()[0]);
  if (shownMarks !== JSON.stringify(view.marks)) {
    shownMarks = JSON.stringify(view.marks);
    view.selected = -1;
    view.cancelPress();
  }
  const hasBoxes = store.kind === "boxes";
  const checked = [...store.frames.values()].filter(({ origin }) => origin === "checked").length;
  view.label ??= store.classes[0];
  byId("progress").textContent = `${checked} of ${store.frames.size} checked`;
  showChoices(byId("frames"), names(), view.name, go, (button, name) => {
    const [, textContent, className] = ORIGINS[store.frames.get(name).origin];
    if (button.lastChild.textContent !== textContent) Object.assign(button.lastChild, { textContent, className });
  });
  showChoices(byId("classes"), store.classes, view.marks[view.selected]?.label ?? view.label, chooseClass, (button, label, index) => {
    button.style.borderLeft = `6px solid ${view.colour(label)}`;
    if (index < 9 && !button.lastChild.firstChild) button.lastChild.append(element("kbd", {}, index + 1));
  });
  for (const button of byId("tools").children) button.ariaPressed = button.dataset.tool === view.tool;
  byId("labels-name").textContent = hasBoxes ? "Boxes" : "People";
  byId("hint").textContent = HINTS[view.tool === "labels" ? store.kind : view.tool];
  byId("origin").textContent = `${view.name}: ${ORIGINS[frame().origin][0]}`;
  byId("count").textContent = byId("tally").textContent = frame().marks?.length ?? frame().count ?? "–";
  byId("naming").hidden = !hasBoxes;
  byId("counting").hidden = !store.takesCounts;
  byId("confirm").disabled = frame().origin === "none";
  byId("remove").disabled = view.selected < 0 && !view.draft.length;
  byId("undo").disabled = !store.canUndo && !view.draft.length;
  byId("redo").disabled = !store.canRedo;
  showShapes(store, complain);
  showGround(view);
  view.draw();
}

async function go(name) {
  if (name === undefined) return;
  Object.assign(view, { name, selected: -1, picture: null });
  view.overlay.resetZoom();
  show();
  const [list, row] = [byId("frames"), byId("frames").children[names().indexOf(name)]];
  list.scrollTop = Math.min(row.offsetTop, Math.max(list.scrollTop, row.offsetTop + 2 * row.offsetHeight - list.clientHeight));
  const picture = element("img", { src: store.pictureOf(name) });
  const isRead = await picture.decode().then(() => true, () => false);
  if (name !== view.name) return;
  if (!isRead) {
    complain(UNREAD);
    return void setTimeout(() => name === view.name && !view.picture && go(name), 2000);
  }
  view.picture = picture;
  if (notice.text === UNREAD) complain("");
  byId("stage").style.setProperty("--shape", picture.width / picture.height);
  view.draw();
}

const step = (by) => go(names()[names().indexOf(view.name) + by]);

function chooseClass(label) {
  if (label === undefined || store.kind !== "boxes") return;
  view.label = label;
  if (view.selected < 0) show();
  else view.setMarks(view.marks.with(view.selected, { ...view.marks[view.selected], label }), view.selected);
}

function chooseTool(tool) {
  Object.assign(view, { tool, draft: [], selected: -1 });
  if (tool === "ground") editGround(view);
  view.cancelPress();
  show();
}

function confirmFrame() {
  if (!view.picture) return; // nobody has seen it
  // Confirming a frame that has no labels would call it empty.
  if (frame().origin !== "none") store.changeFrame(view.name, {});
  step(1);
}

function revisit(name) {
  if (name !== view.name) go(name);
}

function hide(isBare) {
  view.isBare = isBare;
  view.draw();
}

function zoom(factor) {
  const { left, top, width, height } = byId("picture").getBoundingClientRect();
  view.overlay.zoomAt({ clientX: left + width / 2, clientY: top + height / 2 }, factor);
  view.draw();
}

const ACTIONS = {
  previous: () => step(-1),
  next: () => step(1),
  remove: () => (view.draft.pop() ? show() : view.removeMark(view.selected)),
  undo: () => (view.tool !== "ground" && view.draft.pop() ? show() : revisit(store.undo())),
  redo: () => revisit(store.redo()),
  "zoom-in": () => zoom(1.5),
  "zoom-out": () => zoom(1 / 1.5),
  more: () => scrollTo({ top: scrollY > 50 ? 0 : byId("stage").offsetHeight, behavior: "smooth" }),
  confirm: once(confirmFrame),
  empty: () => view.picture && view.setMarks([]),
};
const KEYS = {
  arrowleft: ACTIONS.previous,
  arrowright: ACTIONS.next,
  enter: () => (view.tool === "labels" ? confirmFrame() : view.tool !== "ground" && view.draft.length > 2 && view.finishShape()),
  escape: () => chooseTool(view.draft.length && view.tool !== "ground" ? view.tool : "labels"),
  delete: ACTIONS.remove,
  backspace: ACTIONS.remove,
  e: ACTIONS.empty,
  c: () => byId("typed-count").focus(),
  u: ACTIONS.undo,
  a: () => chooseTool("labels"),
  r: () => chooseTool("region"),
  z: () => chooseTool("zones"),
  l: () => chooseTool("lines"),
  g: () => chooseTool("ground"),
  h: () => hide(true),
};

onkeyup = ({ key }) => key.toLowerCase() === "h" && hide(false);
onkeydown = (event) => {
  const [key, { target }] = [event.key.toLowerCase(), event];
  const followsClick = hasJustClicked;
  hasJustClicked = false;
  if (key === "enter" && event.repeat) return event.preventDefault();
  if (!view.name || document.querySelector("dialog[open]") || event.isComposing) return;
  if (target instanceof HTMLInputElement) {
    if (key === "escape") target.oncancel?.();
    if (key === "escape" || key === "enter") target.blur();
    return;
  }
  if (key === "enter" && followsClick && view.tool === "labels") {
    // They may mean that button, so it must not confirm.
    event.preventDefault();
    return complain("Press Enter again to confirm this frame.", "quiet");
  }
  if (target.closest("button, a") && !event.ctrlKey && !event.metaKey) return; // reached by Tab
  const history = { z: event.shiftKey ? ACTIONS.redo : ACTIONS.undo, y: ACTIONS.redo };
  const numbered = /^[1-9]$/.test(key) ? () => chooseClass(store.classes[key - 1]) : undefined;
  const action = event.ctrlKey || event.metaKey ? history[key] : (KEYS[key] ?? numbered);
  if (!action || event.altKey) return;
  event.preventDefault();
  action();
};

/** `take` gets the text when the field is left, but not on Escape, or for another window. */
function onEntry(field, take) {
  field.oncancel = () => (field.value = "");
  field.onblur = () => {
    if (document.activeElement === field) return;
    const text = field.value.trim();
    field.value = "";
    if (text) take(text);
  };
}

onEntry(byId("typed-count"), (text) => {
  if (/^\d{1,6}$/.test(text)) store.changeFrame(view.name, { marks: null, count: Number(text) });
  else complain(`"${text}" is not a count. Type a whole number.`);
});
onEntry(byId("new-class"), (text) => {
  const known = store.classes.find((label) => label.toLowerCase() === text.toLowerCase());
  if (!known) store.addClass(text);
  chooseClass(known ?? text);
});
listenToGround(view, complain);
for (const [id, action] of Object.entries(ACTIONS)) byId(id).onclick = action;
onclick = ({ target, detail }) => {
  const button = detail ? target.closest("button") : null;
  hasJustClicked = button?.matches(":not(.moves)");
  if (button && !button.closest("dialog")) byId("picture").focus({ preventScroll: true });
};
new ResizeObserver(([{ target }]) => document.body.style.setProperty("--header", `${target.offsetHeight}px`)).observe(document.querySelector("header"));
for (const button of byId("tools").children) button.onclick = () => chooseTool(button.dataset.tool);
