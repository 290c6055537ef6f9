// Tables as files that a spreadsheet opens safely, and that `tag` and `teach` read back unchanged.

import { element } from "./dom.js";
import { exampleRows, glossaryRows } from "./edits.js";

// As in the CSV files that the commands write.
const FORMULA = /^([\t\r\n]|[\s\p{Z}]*[=+\-@＝＋－＠])/u;

function cell(value) {
  if (value == null || typeof value === "number") return value ?? "";
  // A lone alias with a comma would be read as two, unless a bar ends it.
  const isDoubtful = Array.isArray(value) && value.length === 1 && /[,;，；、]/.test(value[0]);
  const text = Array.isArray(value) ? value.join("|") + (isDoubtful ? "|" : "") : value;
  return text && `"${FORMULA.test(text) ? "'" : ""}${text.replaceAll('"', '""')}"`;
}

function table(columns, rows) {
  const header = columns.map((name) => (/^\w+$/.test(name) ? name : cell(name)));
  const lines = [header, ...rows.map((row) => columns.map((name) => cell(row[name])))];
  // Without the first character, Excel does not read the file as UTF-8.
  return rows.length ? `\ufeff${lines.map((line) => `${line.join(",")}\r\n`).join("")}` : null;
}

/** The readers take a text's own opening quote for a guard, as in '-ish', and would shift the span. */
function keepingItsSpan(row) {
  const looksGuarded = row.text.startsWith("'") && FORMULA.test(row.text.slice(1));
  return looksGuarded && row.start
    ? { ...row, text: row.text.slice(1), start: row.start - 1, end: row.end - 1 }
    : row;
}

/** Each gives null if there is no row, since the commands would refuse such a file. */
export const FILES = {
  "glossary.csv": (words) => {
    const senses = words.flatMap(({ concept, senses }) => senses.map((sense) => [concept, sense]));
    const others = new Set(senses.flatMap(([, sense]) => Object.keys(sense.other_cells ?? {})));
    const rows = senses.flatMap(([concept, sense]) =>
      glossaryRows({ concept, senses: [sense] }).map((row) => ({ ...sense.other_cells, ...row })),
    );
    const related = rows.some((row) => row.related?.length) ? ["related"] : [];
    const roles = ["concept", "sense_id", "definition", "example", "aliases", "pos", "count"];
    return table([...roles, ...related, ...others], rows);
  },
  "examples.csv": (words) => {
    const rows = words.flatMap((word) => exampleRows(word)).map(keepingItsSpan);
    const further = ["labelled_by", "holds_for"].filter((name) => rows.some((row) => row[name]));
    return table(["concept", "sense_id", "text", "start", "end", ...further], rows);
  },
};

export function save(name, content) {
  const href = URL.createObjectURL(new Blob([content], { type: "text/csv" }));
  element("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
