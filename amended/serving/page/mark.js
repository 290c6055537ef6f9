// The word or phrase that is marked in a sentence, as { from, to } in JavaScript's indices.

const segmenter = new Intl.Segmenter(undefined, { granularity: "word" });
const UNSPACED =
  /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}\p{sc=Lao}\p{sc=Khmer}\p{sc=Myanmar}]/u;

export const overlaps = (one, other) => one.from < other.to && other.from < one.to;

function segments(text) {
  return [...segmenter.segment(text)]
    .filter((each) => each.isWordLike)
    .map(({ index, segment }) => ({ from: index, to: index + segment.length }));
}

/** A sentence's words. Those that a hyphen joins are one. */
export function wordsOf(text) {
  const words = [];
  for (const word of segments(text)) {
    const last = words.at(-1);
    if (last && /^[-‐‑]$/.test(text.slice(last.to, word.from))) last.to = word.to;
    else words.push(word);
  }
  return words;
}

/** A range as whole words, or null if it has none. In unspaced text the user knows best where they end. */
export function whole(text, range) {
  const words = range ? segments(text).filter((word) => overlaps(word, range)) : [];
  if (!words.length) return null;
  const [first, last] = [words[0], words.at(-1)];
  const isUnspaced = ({ from, to }) => UNSPACED.test(text.slice(from, to));
  return {
    from: isUnspaced(first) ? Math.max(first.from, range.from) : first.from,
    to: isUnspaced(last) ? Math.min(last.to, range.to) : last.to,
  };
}

/** Where a mark is once the text has been edited, leaving the caret at the end of what was typed. */
export function follow(mark, before, after, caret) {
  if (!mark) return null;
  const shortest = Math.min(before.length, after.length);
  let [head, tail] = [0, 0];
  while (
    tail < Math.min(shortest, after.length - caret) &&
    before.at(-1 - tail) === after.at(-1 - tail)
  )
    tail += 1;
  while (head < shortest - tail && before[head] === after[head]) head += 1;
  const [end, growth] = [before.length - tail, after.length - before.length];
  if (end <= mark.from) return { from: mark.from + growth, to: mark.to + growth };
  if (head >= mark.to) return mark;
  if (head >= mark.from && end <= mark.to) return { from: mark.from, to: mark.to + growth };
  // The sentence was replaced, so look for the same words in the new one.
  const marked = before.slice(mark.from, mark.to);
  return (
    segments(after)
      .map(({ from }) => ({ from, to: from + marked.length }))
      .find(
        (range) =>
          after.slice(range.from, range.to) === marked && whole(after, range).to === range.to,
      ) ?? null
  );
}
