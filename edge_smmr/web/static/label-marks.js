// The geometry of marks. A mark is {at: [x, y]} or {at: [x, y, width, height], label}.

export const distance = (a, b) => Math.hypot(a[0] - b[0], a[1] - b[1]);
const between = (a, b) => [Math.min(a[0], b[0]), Math.min(a[1], b[1]), Math.abs(a[0] - b[0]), Math.abs(a[1] - b[1])];
export const corners = ([x, y, width, height]) => [[x, y], [x + width, y], [x + width, y + height], [x, y + height]];

/** The position of the point near `at`, or of the smallest box around it; -1 if there is none. */
export function markAt(marks, at, reach) {
  const closeness = marks.map(({ at: [x, y, width, height] }) => {
    if (width === undefined) return distance([x, y], at) < reach ? distance([x, y], at) : Infinity;
    const isInside = at[0] >= x && at[0] <= x + width && at[1] >= y && at[1] <= y + height;
    return isInside ? width * height : Infinity;
  });
  const best = Math.min(...closeness);
  return best < Infinity ? closeness.indexOf(best) : -1;
}

/** Gives {index, shape(to)}: which mark a drag from `from` changes or adds, and how. */
export function grabPoint(marks, from, reach) {
  const index = markAt(marks, from, reach);
  return { index: index < 0 ? marks.length : index, shape: (to) => to };
}

/** The selected box moves and resizes. Anywhere else a drag draws a new one, even inside another. */
export function grabBox(marks, from, reach, selected, size) {
  const box = marks[selected]?.at;
  const corner = box ? corners(box).findIndex((point) => distance(point, from) < reach) : -1;
  if (corner >= 0) return { index: selected, shape: (to) => between(corners(box)[(corner + 2) % 4], to) };
  if (box && markAt([marks[selected]], from, reach) === 0) {
    const moved = (to, axis) => Math.max(0, Math.min(box[axis] + to[axis] - from[axis], size[axis] - box[axis + 2]));
    return { index: selected, shape: (to) => [moved(to, 0), moved(to, 1), box[2], box[3]] };
  }
  return { index: marks.length, shape: (to) => between(from, to) };
}

/** Whether a click at `at` ends a polygon: on its first corner, or twice on its last. */
export const closes = (points, at, reach) =>
  points.length > 2 && [points[0], points.at(-1)].some((point) => distance(point, at) < reach);
