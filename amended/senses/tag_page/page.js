"use strict";

// Each change looks at every tag, which is quick, and draws only a few of them, which is not.
const LINES_AT_ONCE = 100;
const TERMS_AT_ONCE = 300;
const MOST_FILES_LISTED = 2000;
const CONTEXT = 220;
const COLOURS = 6;

const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const fold = (text) => text.toLowerCase().normalize("NFD").replace(/\p{M}/gu, "");
const number = (count) => count.toLocaleString("en");
const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
const percent = (part, whole) => `${Math.round((100 * part) / whole)}%`;

const terms = new Map();
const senses = data.senses.map(([concept, id, definition]) => {
  if (!terms.has(concept)) terms.set(concept, { concept, folded: fold(concept), senses: [] });
  const term = terms.get(concept);
  const sense = { term, id, definition, total: 0 };
  term.senses.push(sense);
  return sense;
});
const places = data.places.map(([file, title]) => {
  const name = title ? `${file} (${title})` : file;
  return { file, name, folded: fold(name) };
});
const tags = data.tags.map(([sense, place, line, text, start, end, sureness]) => {
  senses[sense].total += 1;
  return { sense: senses[sense], place: places[place], line, text, start, end, sureness };
});
for (const term of terms.values()) {
  term.senses.sort((a, b) => !a.id - !b.id || b.total - a.total);
  term.senses.forEach((sense, rank) => (sense.colour = sense.id ? rank % COLOURS : "none"));
}

const SHOWN = {
  all: () => true,
  sense: (tag) => tag.sense.id !== null,
  none: (tag) => tag.sense.id === null,
  doubtful: (tag) => tag.sureness < 80,
  checked: (tag) => tag.sureness === 100,
};
const chosen = { term: null, sense: null };
let foldedTexts;
let matching = [];
let lines = [];
let listedTerms = [];

function element(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

function coloured(node, sense) {
  node.dataset.colour = sense.colour;
  return node;
}

/** A button that narrows the lines to a term or a sense. */
function choice(term, sense, ...children) {
  const button = element("button", {}, ...children);
  const isPressed = () => chosen.term === term && (!sense || chosen.sense === sense);
  button.update = () => (button.ariaPressed = String(isPressed()));
  button.onclick = () => {
    Object.assign(chosen, { term, sense: isPressed() ? null : sense });
    if (!sense) drawSenses();
    drawLines();
    if (byId("heading").getBoundingClientRect().top < 0) byId("heading").scrollIntoView();
  };
  button.update();
  return element("li", {}, sense ? coloured(button, sense) : button);
}

function termItem(term) {
  const used = term.senses.filter((sense) => sense.count);
  const parts = used.map((sense) => {
    const part = element("span", { title: `${sense.id ?? "No sense"}: ${number(sense.count)}` });
    part.style.flexGrow = sense.count;
    return coloured(part, sense);
  });
  const name = element("span", { dir: "auto" }, term.concept);
  const counts = used.length > 1 ? used.map((sense) => number(sense.count)).join(" + ") : "";
  const total = element("small", {}, used.length > 1 && used.length < 4 ? counts : number(term.count));
  return choice(term, null, name, total, element("span", { className: "bar" }, ...parts));
}

function lineItem({ sense, place, line, text, start, end, sureness }) {
  const sentence = data.texts[text];
  const [low, high] = [Math.max(0, start - CONTEXT), end + CONTEXT];
  const word = element("mark", { title: sense.definition ?? "" }, sentence.slice(start, end));
  const before = (low ? "…" : "") + sentence.slice(low, start);
  const after = sentence.slice(end, high) + (high < sentence.length ? "…" : "");
  const definition = sense.definition ?? sense.id ?? "No sense";
  const meaning = definition.length > 70 ? `${definition.slice(0, 69)}…` : definition;
  const facts = [sureness === 100 ? "labelled" : `${sureness}%`, meaning, `${place.name}:${line}`];
  return element(
    "li",
    {},
    element("p", { dir: "auto" }, before, coloured(word, sense), after),
    element("small", {}, facts.join(" · ")),
  );
}

function drawMore(id, items, draw, atOnce, skipped = 0) {
  const first = byId(id).children.length - skipped;
  byId(id).append(...items.slice(first, first + atOnce).map(draw));
  byId(`more-${id}`).hidden = first + atOnce >= items.length;
}

const moreTerms = () => drawMore("terms", listedTerms, termItem, TERMS_AT_ONCE, 1);
const moreLines = () => drawMore("lines", lines, lineItem, LINES_AT_ONCE);

function drawSenses() {
  const { term } = chosen;
  byId("heading").textContent = term?.concept ?? "All terms";
  const items = (term?.senses ?? []).map((sense) => {
    const share = sense.count ? ` (${percent(sense.count, term.count)})` : "";
    const meaning = sense.id ? (sense.definition ?? "No definition") : "No sense of the glossary fits";
    const parts = [element("span", { dir: "auto" }, meaning), element("b", {}, number(sense.count) + share)];
    return choice(term, sense, ...parts, element("small", {}, sense.id ?? ""));
  });
  byId("senses").replaceChildren(...items);
}

function drawLines() {
  const { term, sense } = chosen;
  lines = matching.filter((tag) => (sense ? tag.sense === sense : !term || tag.sense.term === term));
  if (byId("order").value === "doubt") lines.sort((a, b) => a.sureness - b.sureness);
  byId("count").textContent = lines.length ? counted(lines.length, "line") : "No line matches.";
  byId("lines").replaceChildren();
  moreLines();
  for (const button of document.querySelectorAll("li > button")) button.update();
}

/** The counts follow the search and the filters. */
function filter() {
  const wanted = fold(byId("search").value).trim().replace(/\s+/g, " ");
  if (wanted) foldedTexts ??= data.texts.map(fold);
  const isFound = ({ text, sense, place }) =>
    [sense.term.folded, place.folded, foldedTexts[text]].some((each) => each.includes(wanted));
  const [file, isShown] = [byId("file").value, SHOWN[byId("show").value]];
  matching = tags.filter(
    (tag) => isShown(tag) && (!file || tag.place.file === file) && (!wanted || isFound(tag)),
  );
  for (const each of [...senses, ...terms.values()]) each.count = 0;
  for (const { sense } of matching) {
    sense.count += 1;
    sense.term.count += 1;
  }
  if (!chosen.term?.count) Object.assign(chosen, { term: null, sense: null });
  const isNamed = (term) => Boolean(wanted) && term.folded.includes(wanted);
  listedTerms = [...terms.values()].filter((term) => term.count);
  listedTerms.sort((a, b) => isNamed(b) - isNamed(a) || b.count - a.count);
  const all = [element("span", {}, "All terms"), element("small", {}, number(matching.length))];
  byId("terms").replaceChildren(choice(null, null, ...all));
  moreTerms();
  drawSenses();
  drawLines();
}

const files = [...new Set(places.map((place) => place.file))];
byId("totals").textContent =
  `${counted(tags.length, "use")} of ${counted(terms.size, "term")} in ` +
  `${counted(files.length, "file")}. ${number(tags.filter(SHOWN.sense).length)} have a sense.`;
// A longer list would be of no use, and the search finds files too.
if (files.length > MOST_FILES_LISTED) byId("file").parentElement.hidden = true;
else byId("file").append(...files.map((file) => new Option(file, file)));
for (const id of ["search", "file", "show", "order"]) byId(id).oninput = filter;
byId("more-terms").onclick = moreTerms;
byId("more-lines").onclick = moreLines;
filter();
