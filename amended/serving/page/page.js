// The four panels. Text reaches the document only as text nodes, never as markup.

import { arrange } from "./map.js";

const $ = (selector, root = document) => root.querySelector(selector);
let token = "";

// Shared parts

function element(tag, className, ...children) {
  const node = document.createElement(tag);
  if (className) node.className = className;
  node.append(...children.filter(Boolean));
  return node;
}

function button(text, onclick) {
  return Object.assign(element("button", "", text), { type: "button", onclick });
}

const notice = (text) => element("p", "notice", text);
const percent = (share) => `${Math.round(100 * share)}%`;
const cosine = (score) => score.toFixed(2);

/** A route that the server lacks is no fault of the user's. */
function explain(error) {
  return error.status === 404 ? notice(error.message) : element("p", "error", error.message);
}

/** Bars for [label, value, note] rows, best first. */
function ranking(rows, format) {
  return element("ol", "ranking", ...rows.sort((a, b) => b[1] - a[1]).map(([label, value, note]) => {
    const bar = element("div");
    bar.style.width = percent(Math.max(value, 0));
    const name = element("span", "", label, note && element("span", "quiet", note));
    const measure = element("div", "measure", name, element("span", "number", format(value)));
    return element("li", "", measure, element("div", "track", bar));
  }));
}

async function call(path, body, signal) {
  const headers = { "Content-Type": "application/json" };
  if (token) headers.Authorization = `Bearer ${token}`;
  const options = { method: body ? "POST" : "GET", body: body && JSON.stringify(body), headers, signal };
  const response = await fetch(path, options).catch(() => {
    throw new Error("The server cannot be reached. Is it still running?");
  });
  if (response.ok) return response.json();
  if (response.status === 401) $("#unlock").hidden = false;
  const reply = await response.json().catch(() => null);
  const message = reply?.error?.message ?? `The server answered ${response.status}.`;
  throw Object.assign(new Error(message), { status: response.status });
}

/** Make a section's form show what `answer` gives. A newer question cancels an older one. */
function panel(id, answer) {
  const form = $(`#${id} form`);
  const output = $(`#${id} .answer`);
  let latest;
  async function refresh(...details) {
    latest?.abort();
    const { signal } = (latest = new AbortController());
    output.ariaBusy = "true";
    const ask = (path, body) => call(path, body, signal);
    const nodes = await answer(form.elements, ask, ...details).catch((error) => [explain(error)]);
    if (signal.aborted) return;
    const hadFocus = output.contains(document.activeElement);
    output.replaceChildren(...nodes.filter(Boolean));
    output.ariaBusy = "false";
    if (hadFocus) ($('[aria-pressed="true"]', output) ?? $("button", output))?.focus();
  }
  form.onsubmit = (event) => {
    event.preventDefault();
    refresh();
  };
  return refresh;
}

// Explore a word

const explore = panel("explore", async ({ word }, ask, senseId) => {
  const name = word.value.trim();
  if (!name) return [notice("Type a word to explore it.")];
  const lookUp = (id) => ask(`v1/concepts?${new URLSearchParams({ name, ...(id && { sense_id: id }) })}`);
  let found = await lookUp(senseId);
  const senses = found.senses.filter((sense) => sense.sense_id);
  if (!senseId && senses.length > 1) found = await lookUp((senseId = senses[0].sense_id));

  const choices = senses.map((sense) => Object.assign(
    button(sense.definition ?? sense.sense_id, () => explore(sense.sense_id)),
    { ariaPressed: String(senses.length === 1 || sense.sense_id === senseId) },
  ));
  const properties = found.properties.map((each) =>
    element("li", "", `${each.property} `, element("small", "", cosine(each.score))));
  const sentences = found.examples.slice(0, 4).map(quotation);
  const none = (text) => element("p", "quiet", text);
  return [
    choices.length && element("div", "choices", ...choices),
    !found.senses.length && notice(`This run has no vector for “${name}”, so this goes by its name alone.`),
    element("div", "concept",
      element("div", "", element("h3", "", "Neighbours"),
        found.neighbours.length ? neighbourMap(name, found.neighbours) : none("There are none.")),
      element("div", "", element("h3", "", "Likely properties"),
        properties.length ? element("ul", "chips", ...properties) : none("This run has no properties."),
        element("h3", "", "Best sentences"),
        ...(sentences.length ? sentences : [none("This run has no sentence with this word.")]))),
  ];
});

function quotation({ text, start, end }) {
  const characters = [...text]; // The API counts code points; JavaScript's own indices do not.
  const piece = (from, to) => characters.slice(from, to).join("");
  return element("blockquote", "", piece(0, start), element("mark", "", piece(start, end)), piece(end));
}

function neighbourMap(name, neighbours) {
  const drawn = (tag) => document.createElementNS("http://www.w3.org/2000/svg", tag);
  const lines = neighbours.map(() => drawn("line"));
  const drawing = Object.assign(drawn("svg"), { ariaHidden: "true" });
  drawing.append(...lines);
  const labels = [element("strong", "", name), ...neighbours.map((each) => {
    const label = button(each.concept, () => {
      $("#explore input").value = each.concept;
      explore(each.sense_id);
    });
    label.append(" ", element("small", "", cosine(each.score)));
    label.title = each.definition ?? each.concept;
    return label;
  })];
  const map = element("div", "map", drawing, ...labels);
  new ResizeObserver(() => {
    const sizes = labels.map((label) => ({ width: label.offsetWidth, height: label.offsetHeight }));
    const places = arrange(neighbours, sizes, map.clientWidth, map.clientHeight);
    places.forEach(({ x, y }, index) => {
      Object.assign(labels[index].style, { left: `${x}px`, top: `${y}px` });
      const ends = { x1: places[0].x, y1: places[0].y, x2: x, y2: y };
      for (const end of Object.entries(ends)) lines[index - 1]?.setAttribute(...end);
    });
  }).observe(map);
  return map;
}

// Find the word

const describe = panel("describe", async ({ description }, ask) => {
  if (!description.value.trim()) return [notice("Describe something to find the word for it.")];
  const { concepts } = await ask("v1/search", { definition: description.value, k: 6 });
  if (!concepts.length) return [notice("This run has no concepts.")];
  return [ranking(concepts.map((each) => [each.concept, each.score, each.definition]), cosine)];
});

// Tell senses apart

let chosen = { segment: "crane", index: 2 };

/** List the sentence's words. The chosen one stays chosen while the text around it is edited. */
function listWords(position) {
  const words = [...new Intl.Segmenter(undefined, { granularity: "word" }).segment($("#sentence").value)]
    .filter((word) => word.isWordLike);
  const at = (index) => words.find((word) => index >= word.index && index < word.index + word.segment.length);
  const same = words.filter((word) => word.segment === chosen?.segment);
  chosen = at(position) ?? same.find((word) => word.index === chosen.index) ?? same[0];
  $("#sense .choices").replaceChildren(...words.map((word) => {
    const radio = Object.assign(element("input"), { type: "radio", name: "word", checked: word === chosen });
    radio.onchange = () => {
      chosen = word;
      compare();
    };
    return element("label", "", radio, word.segment);
  }));
}

const compare = panel("sense", async ({ sentence, definitions }, ask) => {
  const lines = definitions.value.split("\n").filter((line) => line.trim());
  if (!chosen) return [notice("Select a word of the sentence.")];
  if (!lines.length) return [notice("Write at least one definition.")];
  const start = [...sentence.value.slice(0, chosen.index)].length;
  const span = { text: sentence.value, start, end: start + [...chosen.segment].length };
  const verdict = await ask("v1/verify", { ...span, definitions: lines });
  const rows = verdict.senses.map((each) => [each.definition, each.probability]);
  return [ranking([...rows, [element("i", "", "none of these"), verdict.none_probability]], percent)];
});

// Teach a new word

const teach = panel("teach", async ({ word, meaning, blank }, ask) => {
  const entries = [...word].map((input, row) => [input.value.trim(), meaning[row].value.trim()])
    .filter((entry) => entry.some(Boolean));
  if (!entries.length || !entries.flat().every(Boolean)) return [notice("Give each new word a definition.")];
  const words = Object.fromEntries(entries);
  if (Object.keys(words).length < entries.length) return [notice("Give each word only once.")];
  if (!blank.value.includes("___")) return [notice("Write ___ in the sentence where the word goes.")];
  const text = blank.value.trim();
  const choice = await ask("v1/cloze", { text, words });
  const best = choice.words[0].word;
  const pieces = text.split(/_{3,}/);
  const request = { prompt: pieces.join(best), words, max_tokens: 24, temperature: 0.7, top_p: 0.9 };
  const { choices: [written] } = await ask("v1/completions", request);
  const filled = pieces.flatMap((piece) => [element("mark", "", best), piece]).slice(1);
  const continuation = written.text + (written.finish_reason === "length" ? "…" : "");
  return [
    ranking(choice.words.map((each) => [each.word, each.probability]), percent),
    element("blockquote", "", ...filled, element("span", "written", continuation)),
  ];
});

// Opening

async function start() {
  $("#server").replaceChildren(notice("Connecting…"));
  let status;
  try {
    status = await call("page/status");
  } catch (error) {
    if (error.status === 401) {
      $("#server").replaceChildren(token ? explain(new Error("That is not the token.")) : "");
      return $("#token").focus();
    }
    $("#server").replaceChildren(explain(error));
    return setTimeout(start, 2000);
  }
  $("#server").replaceChildren();
  $("#unlock").hidden = true;
  $("main").hidden = false;
  $("#versions").textContent = Object.values(status).map((each) => `· ${each.model.id}`).join(" ");
  $("#explore input").value ||= status.space?.concept ?? "tomato";
  $("#description").defaultValue = status.space?.definition ?? $("#description").defaultValue;
  for (const refresh of [explore, describe, compare, teach]) refresh();
}

$("#unlock").onsubmit = (event) => {
  event.preventDefault();
  token = $("#token").value.trim(); // Kept in memory alone, so a reload forgets it.
  start();
};
$("#sentence").oninput = () => listWords();
$("#sentence").onselect = ({ target }) => {
  if (target.selectionStart === target.selectionEnd) return;
  listWords(target.selectionStart);
  compare();
};
for (const field of document.querySelectorAll("#description, #sentence, #blank")) {
  field.onkeydown = (event) => {
    if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
    event.preventDefault();
    field.form.requestSubmit();
  };
}
listWords();
start();
