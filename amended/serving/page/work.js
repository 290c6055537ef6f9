// The user's edits, as steps that can be undone. They live in this browser, apart for each run.

import { server } from "./api.js";
import { applyEdits, place } from "./edits.js";
import { keyOf, namesFrom, read, write } from "./storage.js";

const FORMAT = "work 1";
const name = () => `${FORMAT} ${server.run}`;
const events = new EventTarget();

// A step is { summary, edits }. `entries` has the server's entry of each word that a step touches.
let state;
let words;
export let isSaved = true;

function wordsIn({ entries, done }) {
  const edits = Map.groupBy(
    done.flatMap((step) => step.edits),
    (edit) => edit.concept,
  );
  return new Map(
    entries
      .filter((entry) => edits.has(entry.concept))
      .map((entry) => [entry.concept, applyEdits(entry, edits.get(entry.concept))]),
  );
}

/** A stored state with its words. One that is missing or damaged is empty. */
function stored(which) {
  try {
    const found = read(which);
    return [{ ...found, undone: [...found.undone] }, wordsIn(found)];
  } catch {
    return [{ entries: [], done: [], undone: [] }, new Map()];
  }
}

function load() {
  [state, words] = stored(name());
}

/** `change` gives the new parts of the state, and perhaps the step that is `undone` or `redone`. */
function commit(change) {
  if (isSaved) load(); // A tab that was asleep has not heard what the others did.
  const { detail, ...changes } = change() ?? {};
  if (!Object.keys(changes).length) return;
  state = { ...state, ...changes, time: Date.now() };
  words = wordsIn(state);
  isSaved = write(name(), state);
  events.dispatchEvent(new CustomEvent("change", { detail }));
  return detail;
}

/** Read this run's work, and follow what other tabs do to it. */
export function openWork() {
  load();
  addEventListener("storage", ({ key }) => {
    if (key !== keyOf(name())) return;
    load();
    events.dispatchEvent(new Event("change"));
  });
}

export const onChange = (listener, signal) =>
  events.addEventListener("change", listener, { signal });
export const steps = () => ({ done: state.done, undone: state.undone });
export const editedWords = () => [...words.values()];
export const editedWord = (concept) => words.get(concept);

/** What was done at this address while it served another run or glossary, the latest first. */
export function earlierWork() {
  return namesFrom(`${FORMAT} `)
    .filter((each) => each !== name())
    .map(stored)
    .map(([{ done, time }, edited]) => ({ count: done.length, time, words: [...edited.values()] }))
    .filter((each) => each.count)
    .sort((a, b) => b.time - a.time);
}

/** A word as it is now, given the server's entry. */
export const wordOf = (entry) => words.get(entry.concept) ?? applyEdits(entry, []);

/** Take one step. Each of `changes` is [word, edit]. */
export function edit(summary, ...changes) {
  const edits = changes.map(([{ concept }, each]) => ({ concept, ...each }));
  commit(() => {
    const touched = [...editedWords(), ...changes.map(([word]) => word)];
    const entries = [...new Map(touched.map((word) => [word.concept, word.entry])).values()];
    return { entries, done: [...state.done, { summary, edits }], undone: [] };
  });
}

/** Put a mention's labels on another. It is no step, since typing is not undone here. */
export function moveLabels(from, mention) {
  const isMoved = (each) => each.mention && !each.group && place(each.mention) === place(from);
  const moved = (step) => ({
    ...step,
    edits: step.edits.map((each) => (isMoved(each) ? { ...each, mention } : each)),
  });
  commit(() => ({ done: state.done.map(moved), undone: state.undone.map(moved) }));
}

/** Take back the last steps, and give the earliest of them. */
export function undo(count = 1) {
  return commit(() => {
    const taken = state.done.slice(-count);
    const [done, undone] = [state.done.slice(0, -count), [...taken, ...state.undone]];
    return taken[0] && { done, undone, detail: { undone: taken[0] } };
  })?.undone;
}

export function redo(count = 1) {
  return commit(() => {
    const taken = state.undone.slice(0, count);
    const [done, undone] = [[...state.done, ...taken], state.undone.slice(count)];
    return taken[0] && { done, undone, detail: { redone: taken[0] } };
  })?.redone;
}
