// Tag a text: each of the glossary's words in the colour of its sense.

import { address, drafted, draftOf } from "./address.js";
import { newest, pause } from "./answer.js";
import { corrector } from "./corrector.js";
import { assign, element, field, link, redraw } from "./dom.js";
import { followEdits } from "./follow-text.js";
import { describe } from "./glossary.js";
import { verdictOn } from "./labels.js";
import { badge, chance, colour, explain, heading, notice, ownText } from "./parts.js";
import { sample, tagsOf } from "./tag-requests.js";
import { counted, inParts } from "./text.js";
import { wordAddress } from "./word-heading.js";
import { onChange } from "./work.js";

const MAX_CHARACTERS = 100_000;
// Small enough to appear soon, and for a correction to be scored again at once.
const PART_CHARACTERS = 1500;
const DOUBTFUL = 0.8;

export async function tagView(root, parameters, view) {
  const value = draftOf("text") ?? (await sample(view));
  const input = drafted(
    "text",
    element("textarea.long", { ...ownText(), placeholder: "Paste or type a text", value }),
  );
  const [message, legend] = [element("div"), element("ul.legend")];
  const tagged = element("div.tagged", {
    ...ownText(),
    role: "group",
    "aria-label": "The tagged text",
  });
  const result = element("div.answer", message, tagged, legend);
  const { panel, update } = corrector(tagged, view);
  const start = newest(view);
  const replies = new Map();
  let parts = [];
  let lastTagged = [];

  const allItems = () => parts.flatMap((part) => part.items);

  function paint(changed = allItems()) {
    changed.forEach(paintTag);
    update(allItems());
  }

  async function tagAll(signal) {
    result.ariaBusy = "true";
    message.replaceChildren();
    paint();
    let isWhole = false;
    try {
      // The part that is being corrected comes first.
      for (const part of parts.toSorted((a, b) => hasFocus(b) - hasFocus(a))) {
        const tags = part.text.trim() ? await tagsOf(part.text, replies, signal) : [];
        if (signal.aborted) return;
        if (mark(part, tags)) paint(part.items);
      }
      redraw(message, advice(input.value, parts));
      isWhole = parts.length > 0;
    } catch (error) {
      if (signal.aborted) return;
      redraw(
        message,
        explain(error, () => tagAll(start())),
      );
    }
    redraw(legend, legendRows(allItems()));
    result.ariaBusy = "false";
    if (isWhole) {
      const before = lastTagged;
      lastTagged = allItems().map((item) => item.line);
      followEdits(before, lastTagged, input.value);
    }
  }

  async function read(wait) {
    const signal = start();
    const texts = input.value.length > MAX_CHARACTERS ? [] : inParts(input.value, PART_CHARACTERS);
    parts = texts.map((text) => ({ text, node: element("span", text), items: [] }));
    redraw(tagged, input.value.trim() && parts.map((part) => part.node));
    result.ariaBusy = "true";
    message.replaceChildren();
    legend.replaceChildren();
    paint();
    await wait;
    if (!signal.aborted) await tagAll(signal);
  }

  input.oninput = () => read(pause());
  onChange(() => tagAll(start()), view);
  root.append(
    heading(
      "Tag a text",
      "Each of the glossary's words gets the colour and number of its sense. Select one to correct it.",
    ),
    element("div.bench", element("div.card", field("Text", input), result), panel),
  );
  read();
}

const hasFocus = (part) => Number(part.node.contains(document.activeElement));

/** Put a part's tags in its text, keeping the nodes, and so the focus, if the words are the same. */
function mark(part, tags) {
  const [before, after] = [part.items.map((item) => item.line), tags];
  if (before.length === after.length && before.every((line, index) => line === after[index]))
    return false;
  const places = (lines) => String(lines.map((line) => [line.start, line.end]));
  if (places(before) !== places(after)) {
    const characters = [...part.text];
    const piece = (from, to) => characters.slice(from, to).join("");
    let done = 0;
    part.items = tags.map(() => ({ node: element("mark", { role: "button" }) }));
    redraw(
      part.node,
      tags.map((tag, index) => {
        const { node } = part.items[index];
        const gap = piece(done, tag.start);
        node.append(piece(Math.max(done, tag.start), tag.end));
        done = Math.max(done, tag.end);
        return [gap, node];
      }),
      piece(done),
    );
  }
  part.items.forEach((item, index) => Object.assign(item, { line: tags[index] }));
  return true;
}

function paintTag({ node, line }) {
  const verdict = verdictOn(line);
  const title = `${describe(verdict)} (${verdict.isOwn ? "your choice" : chance(verdict.probability)})`;
  assign(node, {
    ...colour(verdict.number),
    title,
    "aria-label": `${node.textContent}: ${title}`,
    "data-sign": `${verdict.number || "–"}${verdict.isOwn ? "✓" : verdict.probability < DOUBTFUL ? "?" : ""}`,
  });
}

/** Each word of the text, with the senses that it has there. */
function legendRows(items) {
  const words = Map.groupBy(
    items.map((item) => verdictOn(item.line)),
    (verdict) => verdict.concept,
  );
  return [...words].map(([concept, verdicts]) =>
    element(
      "li",
      element(
        "bdi.headword",
        assign(link(wordAddress(concept, "review"), concept), { "data-focus": concept }),
      ),
      element(
        "ul",
        [...Map.groupBy(verdicts, (verdict) => verdict.sense_id).values()]
          .sort(([a], [b]) => (a.number || Infinity) - (b.number || Infinity))
          .map((same) =>
            element(
              "li.sense",
              badge(same[0].number),
              element(
                "span",
                element("bdi", describe(same[0])),
                " ",
                element("small", `× ${same.length}`),
              ),
            ),
          ),
      ),
    ),
  );
}

function advice(text, parts) {
  if (text.length > MAX_CHARACTERS) {
    return notice(
      `The page tags at most ${counted(MAX_CHARACTERS, "character")}. For more, use `,
      element("code", "amended tag"),
      ".",
    );
  }
  if (!text.trim() || parts.some((part) => part.items.length)) return null;
  return notice(
    "None of the glossary's words is in this text. ",
    link(address("glossary"), "See or add words"),
    ".",
  );
}
