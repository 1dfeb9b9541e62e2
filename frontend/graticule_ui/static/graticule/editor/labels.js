// An image's labels: undo, autosave, and merging with someone else's changes.

import { call, pause } from "../api.js";

const SAVE_AFTER_MS = 400;
const keyOf = ({ label, box, outline, crowd }) => JSON.stringify([label, box, outline ?? [], !!crowd]);

/** Sends "change" whenever there is something new to show. */
export class Labels extends EventTarget {
  /** `{label, objects, status}`; each change replaces it. */
  now;
  saving = "";
  notice = "";
  #past = [];
  #future = [];
  #saved;
  #revision;
  /** The saved objects, by the form in which the site stores each. */
  #stored;
  #running;

  constructor(path, takesObjects, answer) {
    super();
    Object.assign(this, { path, takesObjects });
    this.now = { label: answer.label, objects: answer.objects, status: answer.status };
    this.#remember(this.now, answer);
  }

  get unsaved() {
    return this.now !== this.#saved;
  }

  get canUndo() {
    return this.#past.length > 0;
  }

  get canRedo() {
    return this.#future.length > 0;
  }

  /** Work on an image that nobody has completed makes it a draft. */
  change(fields) {
    this.#past.push(this.now);
    this.#future = [];
    this.#show({ ...this.now, status: this.now.status === "complete" ? "complete" : "draft", ...fields });
  }

  undo() {
    if (!this.canUndo) return;
    this.#future.push(this.now);
    this.#show(this.#past.pop());
  }

  redo() {
    if (!this.canRedo) return;
    this.#past.push(this.now);
    this.#show(this.#future.pop());
  }

  /** Resolves once everything is saved, or the site has refused it. */
  flush() {
    return (this.#running ??= this.#saveAll().finally(() => (this.#running = null)));
  }

  #show(state) {
    this.now = state;
    this.#say("Saving…");
    setTimeout(() => this.flush(), SAVE_AFTER_MS);
  }

  #say(saving) {
    this.saving = saving;
    this.dispatchEvent(new Event("change"));
  }

  async #saveAll() {
    while (this.unsaved) {
      try {
        await this.#save();
      } catch (error) {
        this.#say(`Not saved. ${error.message}`);
        if (!error.mayPass) return;
        await pause(2000);
      }
    }
    this.#say("Saved");
  }

  async #save() {
    const state = this.now;
    const content = this.takesObjects ? { objects: state.objects } : { label: state.label };
    try {
      const answer = await call("PUT", this.path, { ...content, revision: this.#revision, complete: state.status === "complete" });
      state.status = answer.status;
      this.#remember(state, answer);
    } catch (error) {
      if (error.status !== 409) throw error;
      this.#merge(await call("GET", this.path));
    }
  }

  #remember(state, answer) {
    this.#saved = state;
    this.#revision = answer.revision;
    this.#stored = new Map(answer.objects.map((each, place) => [keyOf(each), state.objects[place]]));
  }

  /** Each side's additions and deletions both apply. An object that both changed is there twice, to choose from. */
  #merge(answer) {
    const base = new Set(this.#saved.objects);
    const theirs = answer.objects.map((each) => this.#stored.get(keyOf(each)) ?? each);
    const theirKeys = new Set(answer.objects.map(keyOf));
    const merged = (state) => {
      const mine = new Set(state.objects);
      const kept = theirs.filter((each) => mine.has(each) || !base.has(each));
      const added = state.objects.filter((each) => !base.has(each) && !theirKeys.has(keyOf(each)));
      return { ...state, objects: [...kept, ...added], status: state.status === this.#saved.status ? answer.status : state.status };
    };
    const saved = { label: answer.label, objects: theirs, status: answer.status };
    if (this.takesObjects) {
      [this.#past, this.#future, this.now] = [this.#past.map(merged), this.#future.map(merged), merged(this.now)];
      this.notice = "Someone else changed this image too. Their work and yours are both kept; an object that you both changed is there twice.";
    } else {
      if (answer.label !== this.now.label) {
        this.notice = `Someone else has just labelled this ${answer.label ?? "as nothing"}, so your ${this.now.label} was not saved. Choose it again to replace theirs.`;
      }
      this.now = saved;
    }
    this.#remember(saved, answer);
  }
}
