// The place where a question is answered. An answer never outlives its question.

import { element, redraw } from "./dom.js";
import { explain } from "./parts.js";

const TYPING_MILLISECONDS = 400;

/** Gives a signal for each new task, and aborts the one before it. Leaving the view aborts all. */
export function newest(view) {
  let latest;
  view.addEventListener("abort", () => latest?.abort());
  return () => {
    latest?.abort();
    latest = new AbortController();
    if (view.aborted) latest.abort();
    return latest.signal;
  };
}

export const pause = (milliseconds = TYPING_MILLISECONDS) =>
  new Promise((resolve) => setTimeout(resolve, milliseconds));

/** Runs one `task(signal)` at a time, with `node` busy meanwhile and any failure in `problem`. */
export function tasks(view, node, problem) {
  const start = newest(view);
  return async function run(task) {
    const signal = start();
    node.ariaBusy = "true";
    problem.replaceChildren();
    await task(signal).catch((error) => {
      const again = () => run(task);
      if (!signal.aborted) redraw(problem, explain(error, again));
    });
    if (!signal.aborted) node.ariaBusy = "false";
  };
}

/** A node that shows what `produce(signal)` gives, with the ways to ask for it. */
export function answer(view, produce) {
  const node = element("div.answer", { "aria-busy": false });
  const start = newest(view);

  function clear(isBusy = false) {
    node.replaceChildren();
    node.ariaBusy = String(isBusy);
    return start();
  }

  async function show(signal) {
    if (signal.aborted) return;
    const nodes = await produce(signal).catch((error) => explain(error, ask));
    if (signal.aborted) return;
    redraw(node, nodes);
    node.ariaBusy = "false";
  }

  const ask = () => show(clear(true));

  async function askAfterTyping() {
    const signal = clear(true);
    await pause();
    await show(signal);
  }

  return { node, ask, askAfterTyping, clear: () => clear() };
}
