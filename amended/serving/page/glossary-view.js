// The glossary's words with their senses, as the user has edited them.

import { address, here, pageNumber, rewrite } from "./address.js";
import { answer } from "./answer.js";
import { get, server } from "./api.js";
import { element, field, form, link } from "./dom.js";
import { addedWords, describe } from "./glossary.js";
import { badge, heading, notice, ownText, pager, quiet } from "./parts.js";
import { counted, quoted, tidy } from "./text.js";
import { wordAddress } from "./word-heading.js";
import { editedWord, onChange, wordOf } from "./work.js";

const WORDS_A_PAGE = 50;

export async function glossaryView(root, parameters, view) {
  const input = element("input", {
    ...ownText(),
    type: "search",
    maxLength: 256,
    autocapitalize: "off",
    value: parameters.search,
  });

  const { node, ask, askAfterTyping } = answer(view, async (signal) => {
    const [search, page] = [tidy(input.value), pageNumber(here().parameters)];
    const reply = await get(
      "v1/glossary",
      { search: search || null, page, page_size: WORDS_A_PAGE },
      signal,
    );
    const added = addedWords().filter((word) =>
      word.concept.toLowerCase().includes(search.toLowerCase()),
    );
    const words = [...(page === 1 ? added : []), ...reply.words.map(wordOf)];
    const isListed = words.some((word) => word.concept.toLowerCase() === search.toLowerCase());
    return [
      search &&
        !isListed &&
        element(
          "p",
          link(address("senses", { name: search }), `Add ${quoted(search)} to the glossary`),
        ),
      words.length || search
        ? quiet(counted(reply.total + added.length, "word"))
        : notice("There are no words here. Type one above to add it."),
      element("ul.glossary", words.map(row)),
      pager(reply.total, WORDS_A_PAGE),
    ];
  });

  input.oninput = () => {
    rewrite(address("glossary", { search: input.value || null }));
    askAfterTyping();
  };
  onChange(ask, view);
  root.append(
    heading("Glossary", "Open a word to edit its senses, or review how the corpus uses it."),
    element("div.card", form("", ask, field("Find or add a word", input)), node),
  );
  await ask();
}

function row({ concept, senses, entry }) {
  const lines = entry.mentions == null ? "Review" : `Review ${counted(entry.mentions, "line")}`;
  return element(
    "li",
    element(
      "div",
      element("bdi.headword", link(wordAddress(concept, "senses"), concept)),
      " ",
      editedWord(concept) && element("span.flag", "edited"),
    ),
    element(
      "ul",
      senses.length
        ? senses.map((sense, index) =>
            element(
              "li.sense",
              badge(index + 1),
              element(
                "span",
                element("bdi", describe(sense)),
                " ",
                !sense.definition && element("span.flag", "not defined"),
              ),
            ),
          )
        : element("li.quiet", "Every sense was rejected."),
    ),
    server.has.includes("mentions") &&
      entry.mentions !== 0 &&
      link(wordAddress(concept, "review"), lines),
  );
}
