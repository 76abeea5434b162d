// The page of `start`: which step it is at, and which of the other pages is in front.
import { byId } from "./overlay.js";
import { poll } from "./readings.js";

const ADVICE = {
  waiting: "A large detector, the teacher, is looking at your footage.",
  label: "These are the teacher's finds. Meanwhile, draw a Line to count crossings or a Zone to count inside it, and correct any frame.",
  train: "Your own small model is learning from these frames. Meanwhile, draw the lines and zones that you want counted.",
  count: "The new model is counting your footage.",
  done: "Draw or change a shape, and it counts again. Press Ctrl-C in the terminal when you have finished.",
};
let chosen = "label";
let last = {};
let shownResult = "";
let hasFinished = false; // once; after that, the person chooses the view
let isBusy = false; // drawing or correcting, so the view must not be taken away

function open(view) {
  chosen = view;
  for (const button of byId("tabs").children) {
    const [isChosen, pane] = [button.dataset.view === view, byId(button.dataset.view)];
    button.ariaPressed = isChosen;
    pane.hidden = !isChosen || button.disabled;
  }
  // The label page stays loaded, for its unsaved changes; the preview costs while it is.
  if (last.hasFrames && !byId("label").src) byId("label").src = "label";
  const preview = view === "preview" ? "preview" : "about:blank";
  if (byId("preview").getAttribute("src") !== preview) byId("preview").src = preview;
}

function showProgress({ step, progress: [doing, done, total] }) {
  for (const item of byId("steps").children) item.ariaCurrent = item.dataset.step === step ? "step" : null;
  byId("working").style.visibility = step === "done" ? "hidden" : "";
  byId("doing").textContent = doing;
  if (total && done < total) byId("progress").value = done / total;
  else byId("progress").removeAttribute("value");
}

function showResult({ result, folder, command, isLive }) {
  if (!result || result === shownResult) return;
  shownResult = result;
  const version = new URLSearchParams({ version: result });
  byId("video").src = `video?${version}`;
  byId("report").src = `report?${version}`;
  byId("folder").textContent = folder;
  byId("command").textContent = command;
  byId("which").hidden = isLive;
}

poll("steps", 500, (state, absence) => {
  if (!state) {
    const text = last.problem || (absence.status === "connecting" ? "" : "edge-smmr has stopped. Run the same command again, and this page goes on.");
    return text && Object.assign(byId("advice"), { textContent: text, className: "bad" });
  }
  showProgress(state);
  showResult(state);
  const advice = ADVICE[state.hasFrames ? state.step : "waiting"];
  Object.assign(byId("advice"), { textContent: state.problem || advice, className: state.problem ? "bad" : "" });
  byId("train").hidden = !state.hasCorrections;
  const [label, preview, result] = byId("tabs").children;
  [label.disabled, preview.disabled, result.disabled] = [!state.hasFrames, state.step !== "count" || !state.hasCamera, !state.result];
  const follows = chosen === "preview" || (!isBusy && !hasFinished);
  const next = state.step === "done" && state.result ? "result" : preview.disabled ? "label" : "preview";
  last = state;
  hasFinished ||= next === "result";
  open(follows ? next : chosen);
});

let idle;
byId("label").onload = ({ target }) => {
  for (const event of ["pointerdown", "keydown"]) {
    target.contentWindow.addEventListener(event, () => {
      isBusy = true;
      clearTimeout(idle);
      idle = setTimeout(() => (isBusy = false), 15_000);
    }, { capture: true });
  }
  target.focus();
};
for (const button of byId("tabs").children) {
  button.onclick = () => {
    isBusy = true;
    open(button.dataset.view);
    byId(chosen).focus();
  };
}
byId("train").onclick = () => fetch("train", { method: "POST", headers: { "Content-Type": "application/json" } });
