// A camera's numbers, as the preview and the overview both show them.
import { element } from "./overlay.js";

const sum = (totals) => Object.values(totals).reduce((a, b) => a + b, 0);
const words = (name) => name.replaceAll("_", " ");
const row = (name, value) => element("div", { className: "row" }, element("span", {}, name), element("b", {}, value));

export const countText = (state, count) => count?.toFixed(state.unit === "people" ? 1 : 0) ?? "unknown";

export function showStatus(badge, status) {
  badge.textContent = words(status);
  badge.className = `badge ${{ ok: "good", finished: "quiet", connecting: "quiet" }[status] ?? "bad"}`;
}

/** The names of the alerts that are up. */
export const raised = (state) =>
  Object.entries(state.alerts ?? { alert: state.alert })
    .filter(([, isRaised]) => isRaised)
    .map(([name]) => (name === "alert" ? "occupancy alert" : `alert: ${name}`));

export function detailRows(state) {
  const each = (named, describe) => Object.entries(named ?? {}).flatMap(([name, value]) => describe(name, value));
  const note = (text) => (text ? [element("div", { className: "quiet note" }, text)] : []);
  const listed = (counts) => (state.unit === "people" ? "" : each(counts, (label, number) => `${number} ${label}`).join(", "));
  const zone = (name, count) => {
    const [visits, wait] = [state.visits?.[name], state.waiting?.[name]];
    return [
      row(name, countText(state, count)),
      ...note(listed(state.zone_classes?.[name])),
      ...note(visits && `${visits.count} visits${visits.last === null ? "" : `, the last ${visits.last} s`}${wait ? `; waiting ${wait.toFixed(0)} s` : ""}`),
    ];
  };
  const line = (name, counts) => [
    row(name, counts ? `in ${sum(counts.in)}, out ${sum(counts.out)}${counts.reason ? ` (unreliable: ${words(counts.reason)})` : ""}` : "unknown"),
    ...["in", "out"].flatMap((way) => note(listed(counts?.[way]) && `${way}: ${listed(counts[way])}`)),
    ...note(state.speeds?.[name] && `last speed ${state.speeds[name]} km/h`),
    ...note(each(state.movements?.[name], (to, classes) => `${sum(classes)} on to ${to}`).join(", ")),
  ];
  return [
    ...note(listed(state.classes)),
    ...each(state.occupancy, (name, { count, drift }) => [row(`inside ${name}`, count ?? "unknown"), ...note(drift && `${-drift} left while it was empty`)]),
    ...each(state.zones, zone),
    ...each(state.lines, line),
  ];
}

export function drawChart(canvas, history) {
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

/** The address of a camera's page, or of all cameras'. The token stays exactly as it was written. */
export function linkTo(camera) {
  const kept = location.search.slice(1).split("&").filter((part) => part && !part.startsWith("camera="));
  return `?${[...kept, ...(camera === null ? [] : [`camera=${encodeURIComponent(camera)}`])].join("&")}`;
}

const absence = (status, advice) => ({ status, advice, history: [] });
const WAITING = absence("connecting", "Asking for the present count.");
const LOST = absence("no connection", "edge-smmr does not answer. Check that it is running, and the network. This page keeps trying.");
const REFUSED = absence("wrong token", "The camera now has another token. Reload this page to enter it.");

/** Hand each answer from `path` to `show`; or null, and a camera's state that says why. */
export async function poll(path, milliseconds, show) {
  let absences = 0;
  // What a hidden page last showed must not pass for the present when it comes back.
  for (const event of ["visibilitychange", "freeze"]) document.addEventListener(event, () => (absences++, show(null, WAITING)));

  async function ask() {
    const reply = await fetch(path + location.search, { signal: AbortSignal.timeout(4000) });
    if (reply.ok) return [await reply.json()];
    return [null, reply.status === 401 ? REFUSED : absence("refused", await reply.text())];
  }

  while (true) {
    if (!document.hidden) {
      const [before, answer] = [absences, await ask().catch(() => [null, LOST])];
      if (before === absences) await Promise.resolve(show(...answer)).catch(console.error);
    }
    await new Promise((resolve) => setTimeout(resolve, milliseconds));
  }
}
