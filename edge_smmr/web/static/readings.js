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

export function detailRows(state) {
  const totals = (line) =>
    line ? `in ${sum(line.in)}, out ${sum(line.out)}${line.reason ? ` (unreliable: ${words(line.reason)})` : ""}` : "unknown";
  return [
    ...Object.entries(state.zones ?? {}).map(([name, count]) => row(name, countText(state, count))),
    ...Object.entries(state.lines ?? {}).map(([name, line]) => row(name, totals(line))),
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
