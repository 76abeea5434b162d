import { byId, element } from "./overlay.js";
import { countText, detailRows, drawChart, linkTo, poll, raised, showStatus } from "./readings.js";

const cards = new Map(); // by name; a card stays, so that a click on it is never lost

function cardOf(name) {
  if (!cards.has(name)) {
    const parts = {
      status: element("span"),
      count: element("span", { className: "big" }),
      unit: element("span", { className: "quiet" }),
      details: element("div"),
      chart: element("canvas", { className: "chart", ariaLabel: "Recent counts" }),
    };
    const title = element("div", { className: "row" }, element("b", {}, name), parts.status);
    const count = element("div", {}, parts.count, " ", parts.unit);
    byId("cameras").append(element("a", { className: "card", href: linkTo(name) }, title, count, parts.details, parts.chart));
    cards.set(name, parts);
  }
  return cards.get(name);
}

function show(camera) {
  const card = cardOf(camera.name);
  showStatus(card.status, camera.status);
  card.count.textContent = countText(camera, camera.count);
  card.unit.textContent = camera.count == null ? "" : camera.unit;
  const advice = camera.advice ? [element("p", { className: "quiet" }, camera.advice)] : [];
  const alert = raised(camera).map((name) => element("p", { className: "bad" }, name));
  card.details.replaceChildren(...alert, ...advice, ...detailRows(camera).filter((row) => !advice.length || row.lastChild.textContent !== "unknown"));
  drawChart(card.chart, camera.history);
}

poll("cameras", 1000, (cameras, absence) => {
  const lost = [...cards.keys()].map((name) => ({ name, ...absence }));
  (cameras ?? lost).forEach(show);
  const counting = cameras?.filter((camera) => camera.status === "ok").length;
  byId("summary").textContent = cameras ? `${counting} of ${cameras.length} counting` : absence.status;
  byId("summary").className = `badge ${cameras && counting === cameras.length ? "good" : "bad"}`;
});
