// Turns a mouse, a pen and fingers into taps, drags and zooms on an Overlay.

const REACH = { touch: 20, other: 9 }; // screen pixels within which a mark is hit

/** `act` has tap(at, isBeside), drag(from), which may give {move(to), end()}, remove(at), hover(at)
 * and cancel(). Places are in the picture's pixels, as is `act.reach`. Gives a way to cancel. */
export function listen(overlay, act) {
  const { canvas } = overlay;
  const pointers = new Map(); // the last event of each that is down
  let press = null; // of a lone pointer, which may become a tap or a drag
  const locate = (event) => overlay.locate(event).map((at, axis) => Math.max(0, Math.min(at, overlay.size[axis])));
  const apart = (a, b) => Math.hypot(a.clientX - b.clientX, a.clientY - b.clientY);
  const middle = (a, b) => ({ clientX: (a.clientX + b.clientX) / 2, clientY: (a.clientY + b.clientY) / 2 });

  function cancel() {
    press = null;
    act.cancel();
  }

  canvas.onpointerdown = (event) => {
    // A press that only leaves a text field must do no more than that.
    const wasTyping = document.activeElement instanceof HTMLInputElement;
    canvas.focus({ preventScroll: true });
    const reach = REACH[event.pointerType] ?? REACH.other;
    act.reach = reach / overlay.scale;
    if (event.button === 2) return;
    if (event.isPrimary) pointers.clear();
    canvas.setPointerCapture(event.pointerId);
    pointers.set(event.pointerId, event);
    if (pointers.size > 1 || wasTyping || event.button) cancel();
    else press = { event, from: locate(event), slop: reach / 2.5 };
  };

  canvas.onpointermove = (event) => {
    const last = pointers.get(event.pointerId);
    const other = [...pointers.values()].find(({ pointerId }) => pointerId !== event.pointerId);
    if (last) pointers.set(event.pointerId, event);
    if (last && other) overlay.zoomAt(middle(last, other), apart(event, other) / (apart(last, other) || 1), middle(event, other));
    else if (last && event.buttons === 4) overlay.zoomAt(last, 1, event);
    else if (press && (press.hasMoved ||= apart(press.event, event) > press.slop)) {
      press.drag ??= act.drag(press.from);
      press.drag?.move(locate(event));
    }
    act.hover(locate(event));
  };

  canvas.onpointerup = (event) => {
    const ended = press;
    pointers.delete(event.pointerId);
    press = null;
    if (ended?.drag) ended.drag.end();
    else if (ended && !ended.hasMoved) {
      const isBeside = overlay.locate(event).some((at, axis) => Math.abs(at - locate(event)[axis]) > act.reach);
      act.tap(ended.from, isBeside);
    }
  };

  canvas.onpointercancel = (event) => {
    pointers.delete(event.pointerId);
    cancel();
  };

  // Or Chromium takes a quick drag or pinch for a fling, and the next tap on a button for its end.
  canvas.addEventListener("touchmove", (event) => event.cancelable && event.preventDefault(), { passive: false });

  canvas.oncontextmenu = (event) => {
    event.preventDefault();
    if (pointers.size > 1 || press?.hasMoved) return;
    cancel();
    act.remove(locate(event));
  };

  canvas.onwheel = (event) => {
    event.preventDefault();
    overlay.zoomAt(event, event.deltaY < 0 ? 1.25 : 0.8);
    act.hover(locate(event));
  };

  return cancel;
}
