// What the views of one word share.

import { address, here } from "./address.js";
import { get, server } from "./api.js";
import { element, link } from "./dom.js";
import { addedWords } from "./glossary.js";
import { notice, ownText, tab } from "./parts.js";
import { quoted } from "./text.js";

const TABS = { word: "Explore", senses: "Senses", groups: "Groups", review: "Review" };
const NEEDS = { word: "concepts", senses: "space", groups: "groups", review: "mentions" };

const tabs = () => Object.keys(TABS).filter((view) => server.has.includes(NEEDS[view]));

/** The address of a word: in the given view, or the one that is open, or the first that there is. */
export function wordAddress(name, view = here().view) {
  return address(tabs().includes(view) ? view : (tabs()[0] ?? "word"), { name });
}

export function wordHeading(name) {
  return element(
    "div.heading.word",
    element("h1", ownText(), name),
    element(
      "nav.tabs",
      { "aria-label": "Views of this word" },
      tabs().map((view) => tab(address(view, { name }), view === here().view, TABS[view])),
    ),
  );
}

export function didYouMean(name, suggestions) {
  if (addedWords().some((word) => word.concept.toLowerCase() === name.toLowerCase())) {
    return notice(
      `You added ${quoted(name)} after this run was made. To see its uses in the corpus, `,
      link(address("work"), "download the glossary"),
      " and run the command again.",
    );
  }
  const links = suggestions.map((each, index) => [
    index > 0 && ", ",
    element("bdi", link(wordAddress(each), each)),
  ]);
  return notice(
    `This run does not have ${quoted(name)}.`,
    links.length && [" Did you mean ", links, "?"],
  );
}

/** Says so if the run lacks a word. A server with no run has no opinion. */
export async function checkSpelling(name, signal) {
  const found = await get("v1/concepts", { name, k: 1 }, signal).catch(() => null);
  return found && !found.concept && didYouMean(name, found.suggestions);
}
