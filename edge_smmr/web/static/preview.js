import { CLASS_COLOURS, Overlay, byId, element } from "./overlay.js";

const overlay = new Overlay(byId("picture"));
const classes = [];
const sum = (totals) => Object.values(totals).reduce((a, b) => a + b, 0);
const row = (name, value) => element("div", { className: "row" }, element("span", {}, name), element("b", {}, value));

function showNumbers(state) {
  const number = (count) => count?.toFixed(state.unit === "people" ? 1 : 0) ?? "unknown";
  const totals = (line) =>
    line ? `in ${sum(line.in)}, out ${sum(line.out)}${line.status === "ok" ? "" : " (unreliable)"}` : "unknown";
  if (state.name) byId("name").textContent = state.name;
  if (state.unit) byId("unit").textContent = state.unit;
  byId("status").textContent = state.status.replace("_", " ");
  byId("status").className = `badge ${state.status === "ok" ? "good" : "bad"}`;
  byId("alert").hidden = !state.alert;
  byId("count").textContent = number(state.smoothed);
  byId("details").replaceChildren(
    ...Object.entries(state.zones ?? {}).map(([name, count]) => row(name, number(count))),
    ...Object.entries(state.lines ?? {}).map(([name, line]) => row(name, totals(line))),
  );
}

async function showPicture(state) {
  if (!state.picture) return overlay.begin(null, overlay.size);
  const picture = element("img", { src: `data:image/jpeg;base64,${state.picture}` });
  await picture.decode();
  overlay.begin(picture, state.size);
  if (state.density) overlay.heat(state.density);
  for (const { box, label, track } of state.vehicles) {
    if (!classes.includes(label)) classes.push(label);
    overlay.box(box, `${label} ${track}`, CLASS_COLOURS[classes.indexOf(label) % CLASS_COLOURS.length]);
  }
  overlay.shapes(state.shapes);
}

function showChart(history) {
  const canvas = byId("chart");
  const [width, height] = [canvas.clientWidth, canvas.clientHeight];
  Object.assign(canvas, { width: width * devicePixelRatio, height: height * devicePixelRatio });
  if (!history.length) return;
  const now = history.at(-1)[0];
  const span = Math.max(30, now - history[0][0]);
  const top = Math.ceil(Math.max(1, ...history.map(([, count]) => count ?? 0)));
  const context = canvas.getContext("2d");
  context.scale(devicePixelRatio, devicePixelRatio);
  Object.assign(context, { strokeStyle: "#4fb3ff", lineWidth: 2, fillStyle: "#98a3b3", font: "11px system-ui" });
  let isGap = true; // an unknown count leaves a gap; it is not a 0
  for (const [time, count] of history) {
    const point = [22 + (width - 24) * (1 - (now - time) / span), 6 + (height - 24) * (1 - count / top)];
    if (count !== null) context[isGap ? "moveTo" : "lineTo"](...point);
    isGap = count === null;
  }
  context.stroke();
  context.fillText(top, 0, 10);
  context.fillText(0, 0, height - 15);
  context.fillText(span < 120 ? `${span} s ago` : `${Math.round(span / 60)} min ago`, 22, height - 2);
  context.fillText("now", width - 24, height - 2);
}

async function refresh() {
  let state = { status: "no connection", history: [] };
  try {
    state = await (await fetch(`state${location.search}`, { signal: AbortSignal.timeout(4000) })).json();
  } catch {
    // Shown as "no connection", with the count unknown.
  }
  showNumbers(state);
  showChart(state.history);
  await showPicture(state);
}

while (true) {
  if (!document.hidden) await refresh().catch(console.error);
  await new Promise((resolve) => setTimeout(resolve, 150));
}
