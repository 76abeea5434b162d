import { CLASS_COLOURS, Overlay, byId, element } from "./overlay.js";
import { countText, detailRows, drawChart, linkTo, poll, raised, showStatus } from "./readings.js";

const overlay = new Overlay(byId("picture"));
const classes = [];

function showNumbers(state) {
  if (state.name) byId("name").textContent = state.name;
  if (state.unit) byId("unit").textContent = state.unit;
  showStatus(byId("status"), state.status);
  byId("alert").textContent = raised(state).join(", ");
  byId("alert").hidden = !raised(state).length;
  if (state.hasHistory && top === self) byId("report").hidden = false;
  byId("count").textContent = countText(state, state.count);
  byId("details").replaceChildren(...detailRows(state));
  byId("why").hidden = state.status === "ok";
  byId("cause").textContent = `No count: ${byId("status").textContent}`;
  byId("advice").textContent = state.advice ?? "";
}

function showPicture(state, picture) {
  overlay.begin(picture, state.size ?? overlay.size);
  if (!state.size) return;
  if (!picture) overlay.blank();
  if (state.density) overlay.heat(state.density);
  for (const { box, point, label, track, speed } of state.objects) {
    if (!classes.includes(label)) classes.push(label);
    const colour = CLASS_COLOURS[classes.indexOf(label) % CLASS_COLOURS.length];
    const pace = speed === undefined ? "" : `${speed.toFixed(speed < 10 ? 1 : 0)} km/h`;
    if (box) overlay.box(box, `${label} ${pace || `#${track}`}`, colour);
    else overlay.dot(point, colour);
    if (point && pace) overlay.tag(pace, point, colour);
  }
  overlay.shapes(state.shapes);
}

byId("back").hidden = !new URLSearchParams(location.search).has("camera");
byId("report").href = `report${location.search}`;
byId("back").href = linkTo(null);

poll("state", 150, async (answer, absence) => {
  const state = answer ?? absence;
  const picture = state.picture && element("img", { src: `data:image/jpeg;base64,${state.picture}` });
  if (picture) await picture.decode(); // first, so that the numbers and the picture change together
  showNumbers(state);
  drawChart(byId("chart"), state.history);
  showPicture(state, picture);
});
