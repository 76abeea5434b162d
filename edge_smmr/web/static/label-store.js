// The label page's data: every change goes through here, to be saved and to be undoable.

export class Store {
  #done = [];
  #undone = [];
  #unsaved = new Set();
  #isSaving = false;

  /** `report` is told "Saving", "Saved", or what went wrong. */
  constructor(session, report) {
    Object.assign(this, session);
    this.report = report;
    addEventListener("beforeunload", (event) => {
      if (this.#isSaving) event.preventDefault();
    });
  }

  get canUndo() {
    return this.#done.length > 0;
  }

  /** `key` is a frame's position, or "shapes". A frame that is changed becomes checked. */
  change(key, edit) {
    const value = structuredClone(this.#get(key));
    edit(value);
    if (key !== "shapes") value.origin = "checked";
    this.#done.push(this.#swap({ key, value }));
    this.#undone = [];
  }

  /** Both give the key of what changed. */
  undo() {
    return this.#step(this.#done, this.#undone);
  }

  redo() {
    return this.#step(this.#undone, this.#done);
  }

  #step(from, to) {
    if (!from.length) return undefined;
    to.push(this.#swap(from.pop()));
    return to.at(-1).key;
  }

  #get(key) {
    return key === "shapes" ? this.shapes : this.frames[key];
  }

  #swap({ key, value }) {
    const before = { key, value: this.#get(key) };
    if (key === "shapes") this.shapes = value;
    else this.frames[key] = value;
    this.#unsaved.add(key);
    this.#save();
    return before;
  }

  /** One request at a time, so that they cannot overtake each other; failures are tried again. */
  async #save() {
    if (this.#isSaving) return;
    this.#isSaving = true;
    this.report("Saving");
    for (const key of this.#unsaved) {
      this.#unsaved.delete(key);
      try {
        const reply = await fetch(key === "shapes" ? "shapes" : "frame", {
          method: "POST",
          headers: { "Content-Type": "application/json" },
          body: JSON.stringify(this.#get(key)),
        });
        if (!reply.ok) throw new Error(await reply.text());
      } catch (error) {
        this.report(`Not saved: ${error instanceof TypeError ? "is `edge-smmr label` still running?" : error.message}`);
        this.#unsaved.add(key);
        await new Promise((resolve) => setTimeout(resolve, 1000));
      }
    }
    this.#isSaving = false;
    this.report("Saved");
  }
}
