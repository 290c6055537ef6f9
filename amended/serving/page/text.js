// Users' text. The API counts code points, whereas JavaScript's indices count UTF-16 units.

/** What stands before a span of the API's, in it, and after it. */
export function around({ text, start, end }) {
  const characters = [...text];
  return [[0, start], [start, end], [end]].map((range) => characters.slice(...range).join(""));
}

/** The API's span for a range of JavaScript's indices. */
export function spanOf(text, from, to) {
  const count = (index) => [...text.slice(0, index)].length;
  return { text, start: count(from), end: count(to) };
}

/** A text with the span of a word's first letter-for-letter occurrence, which is empty if it has none. */
export function locate(text, word) {
  const found = new RegExp(word.replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&"), "iu").exec(text);
  return found ? spanOf(text, found.index, found.index + found[0].length) : spanOf(text, 0, 0);
}

/** As the readers of glossaries tidy a cell: composed accents, and single spaces. */
export function tidy(text) {
  return text
    .normalize("NFC")
    .replace(/[\0-\x08\x0e-\x1f\u200b\u2060\ufeff]/g, "")
    .replace(/[\s\x85]+/g, " ")
    .trim();
}

/** Text to be quoted in an English message, whose order it must not disturb. */
export const quoted = (text) => `“\u2068${text}\u2069”`;

export const counted = (count, noun) =>
  `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

// Cutting at the first of these that is at hand leaves each word its whole sentence, if it can.
// The stop after a short or capitalised word may be that of "Dr." or "etc.", so it comes later.
const BREAKS = [
  /\n\s*\n/g,
  /(?<=(?<!\p{L})[\p{Ll}\p{Lo}]{4,})(?<!approx)[.!?؟।]["'”’)]*\s+(?=\p{Lu}|\p{Lo})|[。！？]/gu,
  /[.!?…؟।]["'”’)]*\s+(?!\p{Ll})/gu,
  /\n/g,
  /\s/g,
  /./gsu,
];

/** Consecutive parts of at most `size` units, which together are the text. */
export function inParts(text, size) {
  const parts = [];
  let rest = text;
  while (rest.length > size) {
    const head = rest.slice(0, size + 1);
    const ends = (pattern) =>
      [...head.matchAll(pattern)].map((found) => found.index + found[0].length);
    const end = BREAKS.map((pattern) => ends(pattern).findLast((each) => each <= size)).find(
      Boolean,
    );
    parts.push(rest.slice(0, end));
    rest = rest.slice(end);
  }
  return [...parts, rest];
}
