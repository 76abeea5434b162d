import { CLASS_COLOURS, Overlay, byId, element } from "./overlay.js";
import { countText, detailRows, drawChart, poll, showStatus } from "./readings.js";

const overlay = new Overlay(byId("picture"));
const classes = [];

function showNumbers(state) {
  if (state.name) byId("name").textContent = state.name;
  if (state.unit) byId("unit").textContent = state.unit;
  showStatus(byId("status"), state.status);
  byId("alert").hidden = !state.alert;
  byId("count").textContent = countText(state, state.smoothed);
  byId("details").replaceChildren(...detailRows(state));
}

async function showPicture(state) {
  if (!state.picture) return overlay.begin(null, overlay.size);
  const picture = element("img", { src: `data:image/jpeg;base64,${state.picture}` });
  await picture.decode();
  overlay.begin(picture, state.size);
  if (state.density) overlay.heat(state.density);
  for (const { box, point, label, track } of state.objects) {
    if (!classes.includes(label)) classes.push(label);
    const colour = CLASS_COLOURS[classes.indexOf(label) % CLASS_COLOURS.length];
    if (box) overlay.box(box, `${label} ${track}`, colour);
    else overlay.dot(point, colour);
  }
  overlay.shapes(state.shapes);
}

const query = new URLSearchParams(location.search);
byId("back").hidden = !query.has("camera");
query.delete("camera");
byId("back").href = `?${query}`;

poll("state", 150, async (answer) => {
  const state = answer ?? { status: "no connection", history: [] };
  showNumbers(state);
  drawChart(byId("chart"), state.history);
  await showPicture(state);
});
