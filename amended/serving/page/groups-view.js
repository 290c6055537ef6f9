// Review a corpus: its tags in groups, first those where one decision is likely to change most.

import { address, keepPlace, keptPlace } from "./address.js";
import { tasks } from "./answer.js";
import { post } from "./api.js";
import { corrector } from "./corrector.js";
import { button, element, link, redraw } from "./dom.js";
import { decisionRows } from "./edits.js";
import { lookUp } from "./glossary.js";
import { asGroup, asMember, paintGroup, progress } from "./group-parts.js";
import { verdictOn } from "./labels.js";
import { heading, notice, quiet } from "./parts.js";
import { paintLine } from "./review-parts.js";
import { wordHeading } from "./word-heading.js";
import { editedWords, onChange, wordOf } from "./work.js";

const LINES_AT_ONCE = 50;
const FEWEST_AHEAD = 4;
const MOST_FOLLOWED = 200;

export async function groupsView(root, parameters, view) {
  const name = parameters.name && (await lookUp(parameters.name)).concept;
  const list = element("div.lines", { role: "listbox", "aria-label": "Groups" });
  const [report, problem] = [element("div.progress", { role: "status" }), element("div")];
  const more = button("", "Show more groups", () => run(fetchMore), { hidden: true });
  const result = element("div.answer", problem, list, more);
  const run = tasks(view, result, problem);
  const runOpening = tasks(view, list, problem);
  // An entry is { group, entry, node, members }. The members are its lines, once it is open.
  let entries = [];
  let ids = [];
  let selected;

  const { panel, update, focus } = corrector(list, view, {
    movesOn: true,
    open: toggle,
    onselect(item) {
      selected = item.parent ?? item;
      keep();
    },
  });
  const isLeft = (each) => each.group.total > 0 && !verdictOn(each.line).isOwn;
  const decisions = () => editedWords().flatMap(decisionRows);
  const keep = () =>
    keepPlace({
      ids: entries.filter(isLeft).slice(-MOST_FOLLOWED).map(idOf),
      current: entries.slice(entries.indexOf(selected)).find(isLeft)?.group.id,
    });

  async function ask(fields, signal) {
    const reply = await post("v1/groups", { examples: decisions(), ...fields }, signal);
    const words = await Promise.all(reply.groups.map((group) => lookUp(group.concept)));
    signal.throwIfAborted();
    redraw(report, progress(reply));
    return reply.groups.map((group, index) => ({ group, entry: words[index].entry }));
  }

  function paint() {
    for (const each of entries) {
      const word = wordOf(each.entry);
      each.line = asGroup(each.group, word, Boolean(each.members));
      paintGroup(each);
      for (const member of each.members ?? []) {
        member.line = asMember(member.given, each.line, word);
        paintLine(member);
      }
    }
    const items = entries.flatMap((each) => [each, ...(each.members ?? [])]);
    // Nodes that stay are left where they are, so that the focus does too.
    const nodes = entries.flatMap((each) => [each, ...(each.members ?? []), each.rest]);
    const wanted = new Set(nodes.filter(Boolean).map((each) => each.node));
    for (const node of [...list.children]) if (!wanted.has(node)) node.remove();
    [...wanted].forEach((node, at) => {
      if (list.children[at] !== node) list.insertBefore(node, list.children[at] ?? null);
    });
    update(items);
  }

  function add(found) {
    const added = found
      .filter(({ group, entry }) => group.total && wordOf(entry).senses.length)
      .map((each) => ({ ...each, node: element("div.line.group", { role: "option" }) }));
    ids = [...ids, ...found.map(idOf)];
    entries = [...entries, ...added];
    paint();
    return added;
  }

  async function fetchMore(signal) {
    const decided = new Set(entries.filter((each) => !isLeft(each)).map(idOf));
    const found = await ask({ name, after: ids.filter((id) => !decided.has(id)) }, signal);
    const known = new Set(ids);
    const isAtEnd = document.activeElement === more;
    const [first] = add(found.filter((each) => !known.has(idOf(each))));
    more.hidden = !found.length;
    if (first) focus(first, { onlyIfIdle: !isAtEnd });
    if (!entries.length) redraw(problem, notice("There are no tags left to review here."));
  }

  /** The groups on the screen stay where they are, less the lines that other decisions settled. */
  async function follow(signal) {
    const open = entries.filter((each) => !verdictOn(each.line).isOwn).slice(-MOST_FOLLOWED);
    const found = await ask({ ids: open.map(idOf) }, signal);
    found.forEach(({ group }, at) => {
      const was = open[at].group;
      open[at].group = group.total ? group : { ...was, total: 0, counts: {} };
    });
    paint();
    keep();
    const ahead = entries.slice(entries.indexOf(selected) + 1).filter(isLeft);
    if (ahead.length < FEWEST_AHEAD) await fetchMore(signal);
  }

  async function fetchLines(each, signal) {
    // With the lines that the user has judged, so that those can be judged again.
    const examples = editedWords()
      .flatMap((word) => decisionRows(word, { except: each.group.id }))
      .filter((row) => row.holds_for);
    const first_line = each.members?.length ?? 0;
    const request = { ids: [each.group.id], examples, first_line, lines: LINES_AT_ONCE };
    const [{ lines, total }] = (await post("v1/groups", request, signal)).groups;
    const added = lines.map((given) => ({
      given,
      parent: each,
      node: element("div.line.member", { role: "option" }),
    }));
    each.members = [...(each.members ?? []), ...added];
    const further = () => runOpening((next) => fetchLines(each, next));
    each.rest = each.members.length < total && {
      node: element("div.member", button(".plain", "Show more of its lines", further)),
    };
    paint();
    if (added.length) focus(added[0]);
  }

  function toggle(item) {
    const each = item.parent ?? item;
    if (!each.members) return runOpening((signal) => fetchLines(each, signal));
    focus(each);
    Object.assign(each, { members: null, rest: null });
    paint();
  }

  async function begin(signal) {
    const place = keptPlace();
    // The ids are of no use if the server has other tags by now.
    const found = place?.ids?.length ? await ask({ ids: place.ids }, signal).catch(() => []) : [];
    const current = add(found).find((each) => idOf(each) === place.current);
    more.hidden = !entries.length;
    if (current) focus(current, { block: "center" });
    if (entries.length < FEWEST_AHEAD) await fetchMore(signal);
  }

  onChange(() => {
    paint();
    run(follow);
  }, view);
  const lede = "One key settles every line of a group. Open a group to set some of its lines apart.";
  root.append(
    name ? wordHeading(name) : heading("Review", lede),
    element(
      "div.bench",
      element(
        "div.card",
        name && quiet(lede),
        report,
        result,
        quiet("When you stop, ", link(address("work"), "download your decisions"), "."),
      ),
      panel,
    ),
  );
  await run(begin);
}

const idOf = (each) => each.group.id;
