// Uploads files in chunks. It waits out a lost connection, and after a reload sends only what is missing.

import { call, pause } from "./api.js";

const PARALLEL = 3;
const memory = (form) => `upload ${form.action}`;

/** What to tell someone who comes back to a form whose upload was cut off. */
export function interruption(form) {
  const kept = JSON.parse(localStorage.getItem(memory(form)));
  return kept ? `The upload of ${kept.name} was interrupted. Choose or drop the same files, and it goes on from there.` : "";
}

/** Calls `finish` with the upload's id, and returns what that does. */
export async function upload(form, name, unordered, report, finish) {
  const files = unordered.toSorted((first, second) => (first.path < second.path ? -1 : 1));
  const mark = fingerprint(files);
  const kept = JSON.parse(localStorage.getItem(memory(form)));
  let sent = 0;
  let share = 0;

  async function patiently(...request) {
    for (let wait = 500; ; wait = Math.min(2 * wait, 8000)) {
      try {
        return await call(...request);
      } catch (error) {
        if (!error.mayPass) throw error;
        report(share, "The connection is lost. The upload goes on by itself when it is back.");
        await pause(wait);
      }
    }
  }

  const state =
    (kept?.mark === mark && (await patiently("GET", `uploads/${kept.id}`).catch(() => null))) ||
    (await patiently("POST", "uploads", {
      project: form.dataset.project,
      files: files.map(({ file, path }) => ({ path, size: file.size })),
    }));
  localStorage.setItem(memory(form), JSON.stringify({ id: state.id, mark, name }));

  const whole = new Blob(files.map(({ file }) => file));
  const count = Math.ceil(state.size_bytes / state.chunk_bytes);
  const waiting = [...state.missing];
  async function sendChunks() {
    for (let number; (number = waiting.shift()) !== undefined; ) {
      // Read first, so that a file that has changed or gone is not mistaken for a lost connection.
      const bytes = await whole.slice(number * state.chunk_bytes, (number + 1) * state.chunk_bytes).arrayBuffer();
      await patiently("PUT", `uploads/${state.id}/chunks/${number}`, new Blob([bytes]));
      report((share = (count - state.missing.length + ++sent) / count));
    }
  }
  try {
    await Promise.all(Array.from({ length: PARALLEL }, sendChunks));
    const answer = await finish(state.id);
    localStorage.removeItem(memory(form));
    return answer;
  } catch (error) {
    waiting.length = 0;
    if (error.status === 400) localStorage.removeItem(memory(form));
    throw error;
  }
}

// FNV-1a in 64 bits, since the browser's own hashes are missing on sites without TLS.
function fingerprint(files) {
  let hash = 0xcbf29ce484222325n;
  for (const { file, path } of files) {
    for (const character of `${path}\n${file.size}\n${file.lastModified}\n`) {
      hash = BigInt.asUintN(64, (hash ^ BigInt(character.codePointAt(0))) * 0x100000001b3n);
    }
  }
  return hash.toString(36);
}
