// The label page's data: what is saved, with the changes that are not yet saved laid over it.
// A change is {what, name, before, after}, so it can be undone, and checked against the files.

const PATIENCE = 5000; // milliseconds for an answer
const RETRY = 1000;
const REFRESH = 2000;

export const keyOf = ({ kind, name }) => `${kind}/${name}`;
const subjects = ({ what, name, before, after }) => (what === "shape" ? [before, after].filter(Boolean).map(keyOf) : [name]);

function apply(data, { what, name, before, after }) {
  if (what === "frame") data.frames.set(name, after);
  else if (what === "class") data.classes = [...new Set([...data.classes, after])];
  else {
    const at = data.shapes.findIndex((shape) => keyOf(shape) === keyOf(before ?? after));
    data.shapes = data.shapes.toSpliced(at < 0 ? data.shapes.length : at, at < 0 ? 0 : 1, ...(after ? [after] : []));
  }
}

function explain(error) {
  if (error.name === "TimeoutError") return "edge-smmr does not answer.";
  return error instanceof TypeError ? "edge-smmr has stopped. Start it again, and keep this page open." : error.message;
}

export class Store {
  #saved = null;
  #unsaved = [];
  #done = [];
  #undone = [];
  #wake = () => {};
  /** Why the files cannot be reached just now. */
  trouble = "";

  /** `page` has changed(), refused(text), remarked(text), and keepsMine(change), which settles a conflict. */
  constructor(page) {
    this.page = page;
    addEventListener("beforeunload", (event) => this.#unsaved.length && event.preventDefault());
    addEventListener("focus", () => this.#wake());
    this.#run();
  }

  get isSaved() {
    return !this.#unsaved.length;
  }

  get canUndo() {
    return this.#done.length > 0;
  }

  get canRedo() {
    return this.#undone.length > 0;
  }

  pictureOf(name) {
    return `picture?${new URLSearchParams({ name, folder: this.folder })}`;
  }

  /** A frame that is changed becomes checked. */
  changeFrame(name, changes) {
    const before = this.frames.get(name);
    this.#record({ what: "frame", name, before, after: { ...before, ...changes, origin: "checked" } });
  }

  /** Either may be null. */
  changeShape(before, after) {
    this.#record({ what: "shape", before, after, size: this.shapeSize });
  }

  addClass(name) {
    this.#queue({ what: "class", after: name });
  }

  /** Both give the name of the frame that changed, if one did. */
  undo() {
    return this.#step(this.#done, this.#undone);
  }

  redo() {
    return this.#step(this.#undone, this.#done);
  }

  #record(change) {
    if (JSON.stringify(change.before) === JSON.stringify(change.after)) return;
    this.#done.push(change);
    this.#undone = [];
    this.#queue(change);
  }

  #step(from, to) {
    const change = from.pop();
    if (!change) return undefined;
    to.push({ ...change, before: change.after, after: change.before });
    this.#queue(to.at(-1));
    return change.name;
  }

  #queue(change) {
    this.#unsaved.push(change);
    this.#show();
    this.#wake();
  }

  #show() {
    if (this.#saved) Object.assign(this, this.#saved, { frames: new Map(this.#saved.frames) });
    this.#unsaved.forEach((change) => apply(this, change));
    this.page.changed();
  }

  /** One request at a time, so that they cannot overtake each other. */
  async #run() {
    while (true) {
      const [change] = this.#unsaved;
      try {
        await (change ? this.#send(change) : this.#refresh());
        this.trouble = "";
      } catch (error) {
        this.trouble = explain(error);
      }
      this.#show();
      // The metre grid comes with a refresh.
      if (!this.trouble && (this.#unsaved.length || change?.what === "shape")) continue;
      await new Promise((resolve) => setTimeout((this.#wake = resolve), this.trouble ? RETRY : REFRESH));
    }
  }

  async #ask(path, options) {
    const { folder = "", version = "" } = this.#saved ?? {};
    const reply = await fetch(`${path}?folder=${folder}&version=${version}`, { ...options, signal: AbortSignal.timeout(PATIENCE) });
    if (![200, 400, 409].includes(reply.status)) throw new Error(await reply.text());
    return reply;
  }

  async #refresh() {
    const session = await (await this.#ask("session")).json();
    if (!session) return;
    // A frame that is open here stays, even if a restart no longer offers it.
    const frames = new Map(session.frames);
    this.#saved = { ...session, frames: new Map([...frames, ...(this.#saved?.frames ?? []), ...frames]) };
  }

  async #send(change) {
    const headers = { "Content-Type": "application/json" };
    const reply = await this.#ask("change", { method: "POST", headers, body: JSON.stringify(change) });
    if (reply.ok) {
      const remark = await reply.json();
      if (remark) this.page.remarked(remark);
      return apply(this.#saved, this.#unsaved.shift());
    }
    if (reply.status === 409) {
      const { saved } = await reply.json();
      if (await this.page.keepsMine(change)) return void (change.before = saved);
      if (change.what === "frame") this.#saved.frames.set(change.name, saved);
    } else this.page.refused(await reply.text());
    this.#forget(change);
  }

  /** With all that was built on it. */
  #forget(change) {
    const isApart = (other) => other.what !== change.what || !subjects(other).some((s) => subjects(change).includes(s));
    this.#unsaved = this.#unsaved.filter(isApart);
    this.#done = this.#done.filter(isApart);
    this.#undone = this.#undone.filter(isApart);
    this.#saved.version = "";
  }
}
