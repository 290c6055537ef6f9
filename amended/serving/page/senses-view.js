// The senses of one word, and the senses that were discovered, word by word.

import { pageNumber } from "./address.js";
import { get } from "./api.js";
import { element, link } from "./dom.js";
import { lookUp } from "./glossary.js";
import { heading, notice, ownText, pager } from "./parts.js";
import { senseEditor } from "./sense-editor.js";
import { checkSpelling, wordAddress, wordHeading } from "./word-heading.js";
import { onChange, wordOf } from "./work.js";

const WORDS_A_PAGE = 5;

export async function sensesView(root, { name }, view) {
  const { entry, senses } = await lookUp(name);
  const doubt = !senses.length && !entry.senses.length && (await checkSpelling(name, view));
  if (doubt) onChange(() => (doubt.hidden = wordOf(entry).senses.length > 0), view);
  root.append(wordHeading(entry.concept), element("div.card", doubt, senseEditor(entry, view)));
}

export async function discoveredView(root, parameters, view) {
  root.append(
    heading(
      "New senses",
      "Name and define the senses that were discovered. Merge those that are one, and reject those that are none.",
    ),
  );
  const query = { discovered: true, page: pageNumber(parameters), page_size: WORDS_A_PAGE };
  const { total, words } = await get("v1/glossary", query, view);
  root.append(
    element(
      "div",
      !total &&
        notice(
          "This run has no discovered senses. ",
          element("code", "amended discover"),
          " finds them.",
        ),
      words.map((entry) =>
        element(
          "section.card",
          element("h2", ownText(), link(wordAddress(entry.concept, "senses"), entry.concept)),
          senseEditor(entry, view),
        ),
      ),
      pager(total, WORDS_A_PAGE),
    ),
  );
}
