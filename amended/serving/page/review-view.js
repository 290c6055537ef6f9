// Review a word: its lines in the corpus, least certain first, scored again after each correction.

import { address, keepPlace, keptPlace } from "./address.js";
import { tasks } from "./answer.js";
import { post } from "./api.js";
import { corrector } from "./corrector.js";
import { button, element, redraw } from "./dom.js";
import { asRequest } from "./edits.js";
import { addLabels, lookUp } from "./glossary.js";
import { verdictOn } from "./labels.js";
import { notice, tab } from "./parts.js";
import { asLine, extent, filters, lesson, paintLine } from "./review-parts.js";
import { checkSpelling, wordHeading } from "./word-heading.js";
import { onChange, wordOf } from "./work.js";

const LINES_AT_ONCE = 50;
const LARGEST_PAGE = 500;
const ORDERS = {
  uncertain: "Least certain first",
  certain: "Most certain first",
  corpus: "As in the corpus",
};

const idOf = (item) => item.line.id;
const itemOf = (line) => ({ line, node: element("div.line", { role: "option" }) });

export async function reviewView(root, parameters, view) {
  const { entry } = await lookUp(parameters.name);
  const name = entry.concept;
  const order = Object.hasOwn(ORDERS, parameters.order) ? parameters.order : "uncertain";
  const senses = element("nav.senses", { "aria-label": "Show the lines of one sense" });
  const list = element("div.lines", { role: "listbox", "aria-label": "Lines" });
  const [report, problem] = [element("p.report", { role: "status" }), element("div")];
  const more = button("", "Show more lines", () => run(fetchMore));
  const result = element("div.answer", problem, list, more);
  const { panel, update, focus } = corrector(list, view, {
    movesOn: true,
    onselect: (item) => keepPlace({ ids: items.slice(0, LARGEST_PAGE).map(idOf), current: idOf(item) }),
  });
  const run = tasks(view, result, problem);
  let items = [];
  let latest;

  async function ask(fields, signal) {
    const word = wordOf(entry);
    const reply = await post(
      "v1/mentions",
      { name, page_size: LARGEST_PAGE, ...asRequest([word]), ...fields },
      signal,
    );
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
  async function fetchMore(signal, shown = items, count = LINES_AT_ONCE) {
    const ids = new Set(shown.map(idOf));
    const page_size = Math.min(LARGEST_PAGE, shown.length + LINES_AT_ONCE);
    const lines = await ask({ order, sense_id: parameters.sense, page_size }, signal);
    const unseen = lines.filter((line) => !ids.has(line.id));
    const added = unseen.slice(0, count).map(itemOf);
    const isAtEnd = document.activeElement === more;
    items = [...shown, ...added];
    redraw(
      list,
      items.map((item) => item.node),
    );
    more.hidden = added.length === unseen.length && lines.length === latest.total;
    report.textContent = extent(items.length, latest);
    paint();
    if (added.length) focus(added[0], { onlyIfIdle: !isAtEnd });
    if (!items.length)
      redraw(
        problem,
        (await checkSpelling(name, signal)) || notice("There are no such lines in the corpus."),
      );
  }

  async function scoreAgain(signal) {
    if (!items.length) return fetchMore(signal);
    const lines = new Map(
      (await ask({ ids: items.map(idOf) }, signal)).map((line) => [
        line.id,
        line,
      ]),
    );
    const open = items.filter((item) => !verdictOn(item.line).isOwn);
    const before = open.map((item) => item.line);
    for (const item of items) {
      const [old, line] = [verdictOn(item.line), lines.get(item.line.id) ?? item.line];
      Object.assign(item, {
        line,
        was: !old.isOwn && old.sense_id !== line.sense_id ? old.number : null,
      });
    }
    report.textContent = lesson(
      before,
      open.map((item) => item.line),
    );
    paint();
  }

  /** Back shows the lines that were there, in their order, whatever has been corrected since. */
  async function begin(signal) {
    const place = keptPlace();
    const shown = place?.ids?.length ? (await ask({ ids: place.ids }, signal)).map(itemOf) : [];
    await fetchMore(signal, shown, shown.length ? 0 : LINES_AT_ONCE);
    const current = shown.find((item) => idOf(item) === place.current);
    if (current) focus(current, { block: "center" });
  }

  onChange(() => {
    paint();
    run(scoreAgain);
  }, view);
  const orders = element(
    "nav.tabs",
    { "aria-label": "Order" },
    Object.entries(ORDERS).map(([each, text]) =>
      tab(address("review", { ...parameters, order: each }), each === order, text),
    ),
  );
  const again = button(".plain.again", "Sort again", () => run((signal) => fetchMore(signal, [])));
  more.hidden = true;
  root.append(
    wordHeading(name),
    element(
      "div.bench",
      element("div.card", senses, element("div.toolbar", orders, again), report, result),
      panel,
    ),
  );
  await run(begin);
}
