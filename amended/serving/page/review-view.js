// Review a word: its lines in the corpus, least certain first, scored again after each correction.

import { address } from "./address.js";
import { newest } from "./answer.js";
import { post } from "./api.js";
import { corrector } from "./corrector.js";
import { assign, button, element, redraw } from "./dom.js";
import { asRequest } from "./edits.js";
import { addLabels, describe, lookUp } from "./glossary.js";
import { verdictOn } from "./labels.js";
import { badge, chance, colour, explain, notice, ownText, tab } from "./parts.js";
import { around, counted } from "./text.js";
import { checkSpelling, wordHeading } from "./word-heading.js";
import { onChange, wordOf } from "./work.js";

const LINES_AT_ONCE = 50;
const LARGEST_PAGE = 500;
const NOTICEABLE = 0.02;
const ORDERS = { uncertain: "Least certain first", certain: "Most certain first", corpus: "As in the corpus" };

export async function reviewView(root, parameters, view) {
  const { entry } = await lookUp(parameters.name);
  const name = entry.concept;
  const order = Object.hasOwn(ORDERS, parameters.order) ? parameters.order : "uncertain";
  const senses = element("nav.senses", { "aria-label": "Show the lines of one sense" });
  const list = element("div.lines", { role: "listbox", "aria-label": "Lines" });
  const [report, problem] = [element("p.report", { role: "status" }), element("div")];
  const more = button("", "Show more lines", () => run(fetchMore));
  const result = element("div.answer", problem, list, more);
  const { panel, update } = corrector(list, { movesOn: true });
  const start = newest(view);
  let items = [];
  let latest;

  async function ask(fields, signal) {
    const word = wordOf(entry);
    const reply = await post("v1/mentions", { name, page_size: LARGEST_PAGE, ...asRequest([word]), ...fields }, signal);
    await addLabels(reply.mentions);
    signal.throwIfAborted();
    latest = reply;
    return reply.mentions.map((line) => asLine(line, word));
  }

  function paint() {
    items.forEach(paintLine);
    update(items);
    if (latest) redraw(senses, filters(wordOf(entry), latest.counts, parameters));
  }

  /** Corrections change the order, so the next lines are the first that are not yet shown. */
  async function fetchMore(signal, shown = items) {
    const ids = new Set(shown.map((item) => item.line.id));
    const page_size = Math.min(LARGEST_PAGE, shown.length + LINES_AT_ONCE);
    const lines = await ask({ order, sense_id: parameters.sense, page_size }, signal);
    const added = lines.filter((line) => !ids.has(line.id)).slice(0, LINES_AT_ONCE)
      .map((line) => ({ line, node: element("div.line", { role: "option" }) }));
    // On a phone the alternatives would cover the top of the view before any line is in sight.
    const isBeside = getComputedStyle(panel).position !== "fixed";
    const takesFocus = document.activeElement === more || (isBeside && document.activeElement.matches("main, body, .again"));
    items = [...shown, ...added];
    redraw(list, items.map((item) => item.node));
    more.hidden = items.length >= latest.total || !added.length;
    report.textContent = extent(items.length, latest);
    paint();
    if (takesFocus) added[0]?.node.focus({ preventScroll: !shown.length });
    if (!items.length) redraw(problem, (await checkSpelling(name, signal)) || notice("There are no such lines in the corpus."));
  }

  async function scoreAgain(signal) {
    if (!items.length) return fetchMore(signal);
    const lines = new Map((await ask({ ids: items.map((item) => item.line.id) }, signal)).map((line) => [line.id, line]));
    const open = items.filter((item) => !verdictOn(item.line).isOwn);
    const before = open.map((item) => item.line);
    for (const item of items) {
      const [old, line] = [verdictOn(item.line), lines.get(item.line.id) ?? item.line];
      Object.assign(item, { line, was: !old.isOwn && old.sense_id !== line.sense_id ? old.number : null });
    }
    report.textContent = lesson(before, open.map((item) => item.line));
    paint();
  }

  async function run(task) {
    const signal = start();
    result.ariaBusy = "true";
    problem.replaceChildren();
    await task(signal).catch((error) => signal.aborted || redraw(problem, explain(error, () => run(task))));
    if (!signal.aborted) result.ariaBusy = "false";
  }

  onChange(() => {
    paint();
    run(scoreAgain);
  }, view);
  const orders = element("nav.tabs", { "aria-label": "Order" }, Object.entries(ORDERS).map(([each, text]) =>
    tab(address("review", { ...parameters, order: each }), each === order, text)));
  const again = button(".plain.again", "Sort again", () => run((signal) => fetchMore(signal, [])));
  more.hidden = true;
  root.append(wordHeading(name), element("div.bench",
    element("div.card", senses, element("div.toolbar", orders, again), report, result), panel));
  run(fetchMore);
}

/** A request cannot take a word's last sense away, so that is done here. */
function asLine({ text, start, end, ...line }, word) {
  const bare = !word.senses.length && { senses: [], sense_id: null, none_probability: 1 };
  return { ...line, ...bare, concept: word.concept, mention: { text, start, end } };
}

function paintLine(item) {
  const verdict = verdictOn(item.line);
  const certainty = verdict.isOwn ? "✓" : item.line.senses.length > 0 && chance(verdict.probability);
  const hasMoved = item.was != null && !verdict.isOwn;
  if (!item.verdict) {
    const [before, word, after] = around(item.line.mention);
    item.verdict = element("span.verdict");
    item.node.append(item.verdict, element("span.context", ownText(),
      element("span.before", element("span", before)), element("mark", word), element("span.after", after)));
  }
  const meaning = `${describe(verdict)}${verdict.isOwn ? ", your choice" : ""}`;
  assign(item.node, { ...colour(verdict.number), "aria-description": meaning, "data-moved": hasMoved ? "" : null });
  redraw(item.verdict, badge(verdict.number), element("span.number", certainty),
    hasMoved && element("small", `was ${item.was || "–"}`));
}

/** Links that show the lines of one sense, with how many there are. */
function filters(word, counts, parameters) {
  const all = Object.values(counts).reduce((sum, count) => sum + count, 0);
  const countOf = (id) => (Object.hasOwn(counts, id) ? counts[id] : 0);
  const to = (sense, sign, text, count) => assign(
    tab(address("review", { ...parameters, sense }), sense === parameters.sense, sign, element("bdi", text), element("small", String(count))),
    { className: "sense" },
  );
  return word.senses.length ? [
    to(undefined, element("span.badge", "∗"), "All lines", all),
    word.senses.map((sense, index) => to(sense.sense_id, badge(index + 1), describe(sense), countOf(sense.sense_id))),
    to("", badge(0), "No sense fits", countOf("")),
  ] : notice("This word has no senses yet. Select a line, and define the sense that it uses.");
}

function extent(shown, { total, counts, in_corpus: inCorpus }) {
  const reviewed = Object.values(counts).reduce((sum, count) => sum + count, 0);
  const sample = inCorpus > reviewed ? ` These are from a sample: the corpus has ${inCorpus.toLocaleString("en")}.` : "";
  return `${shown} of ${counted(total, "line")}.${sample}`;
}

/** What a correction did to the lines that the user has not judged. */
function lesson(before, after) {
  if (!after.length) return "You have judged every line shown.";
  const moved = after.filter((line, index) => line.sense_id !== before[index].sense_id).length;
  const gains = after.map((line, index) => (line.sense_id === before[index].sense_id ? line.probability - before[index].probability : 0));
  const [surer, lessSure] = [1, -1].map((sign) => gains.filter((gain) => sign * gain >= NOTICEABLE).length);
  return `${moved} of the other ${counted(after.length, "line")} changed sense; ${surer} grew surer, ${lessSure} less sure.`;
}
