"""`amended query`: one-off questions, answered in this process without Ray."""

import argparse
import logging
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from amended.cli import options, tag
from amended.errors import InputError

if TYPE_CHECKING:
    from amended.cli.printing import Reply
    from amended.runs.run import Run

logger = logging.getLogger(__name__)

CONTEXT_CHARACTERS = 40


def add_parser(commands: options.Commands) -> None:
    """Add the command and its four questions."""
    parser = commands.add_parser(
        "query",
        help="ask a run or a model one question",
        description="Ask a run or a model one question. No Ray is started.",
        epilog="example: amended query similar otter --run runs/quickstart",
    )
    questions = parser.add_subparsers(title="questions", metavar="QUESTION", required=True)
    for name, run, summary, subject, example, top in [
        ("similar", similar, "list the concepts nearest to one", "concept", "otter", 10),
        ("examples", examples, "list the sentences that show a concept best", "concept", "axe", 5),
        ("word", word, "find the word for a definition", "definition", '"a small boat"', 10),
    ]:
        example = f"amended query {name} {example} --run runs/quickstart"
        question = options.add_command(questions, name, run, summary, example)
        question.add_argument(subject, metavar=subject.upper(), type=_text)
        # `run` is taken: it holds the function that a command runs.
        question.add_argument(
            "--run",
            dest="folder",
            required=True,
            metavar="RUN",
            help="the run's folder" + ", or whatever `tag` wrote" * (run is examples),
        )
        question.add_argument(
            "--top",
            type=options.count,
            default=top,
            metavar="N",
            help=f"answers to show (default: {top})",
        )

    question = options.add_command(
        questions,
        "sense",
        sense,
        "say which definition a word has in a sentence, if any",
        'amended query sense "We fished from the bank." bank \\\n'
        '    --definition "a business that lends money" --definition "the edge of a river"',
    )
    question.add_argument("sentence", metavar="SENTENCE", type=_text)
    question.add_argument("word", metavar="WORD", type=_text, help="the word or phrase in question")
    question.add_argument(
        "--definition",
        action="extend",
        nargs="+",
        type=_text,
        required=True,
        metavar="TEXT",
        help="one or more meanings to choose from",
    )
    question.add_argument("--model", metavar="MODEL", help=tag.MODEL_HELP)


def similar(arguments: argparse.Namespace) -> "Reply":
    """The nearest concepts."""
    run, concept = _open(arguments), arguments.concept
    if run.has("concepts") and not run.senses(concept):
        hint = "".join(f" Did you mean {each!r}?" for each in run.spelt_like(concept)[:1])
        logger.warning(
            "The run has no concept %r, so this goes by its name alone.%s", concept, hint
        )
    return _by_sense(run, concept, "concepts", lambda s: run.similar(concept, arguments.top, s))


def examples(arguments: argparse.Namespace) -> "Reply":
    """The most informative mentions."""
    run, concept = _open(arguments), arguments.concept
    return _by_sense(run, concept, "examples", lambda s: run.examples(concept, arguments.top, s))


def word(arguments: argparse.Namespace) -> "Reply":
    """The concepts that fit a definition."""
    from amended.cli.printing import Reply, table

    hits = _open(arguments).word(arguments.definition, arguments.top)
    return Reply({"concepts": hits}, [table(None, ["score", "concept"], list(map(_cells, hits)))])


def sense(arguments: argparse.Namespace) -> "Reply":
    """Each definition's probability, and that of none, for each occurrence of the word."""
    from amended.cli.printing import Reply, table
    from amended.text.forms import locate
    from amended.text.mentions import Mention
    from amended.text.occurrences import Finder

    text, word = arguments.sentence, " ".join(arguments.word.split())
    (span,) = locate([word], [text])
    if span is None:
        raise InputError(f"The sentence does not contain the word {word!r}.")
    ends = {each.start: each.end for each in Finder([word]).find(text)} | dict([span])
    mentions = {start: Mention(text, start, ends[start]) for start in sorted(ends)}

    from amended.encoders.builtin import default_model
    from amended.encoders.models import load
    from amended.senses.evidence import Uses
    from amended.senses.scoring import Scorer, choices_among

    space = load(arguments.model or default_model())
    choices = [choices_among(word, arguments.definition)] * len(mentions)
    asked = list(mentions.values())
    verdicts = Scorer(space).weigh(Uses(asked, space.encode_mentions(asked), choices))
    reply, occurrences = Reply(), []
    for (_, start, end), verdict in zip(mentions.values(), verdicts, strict=True):
        senses = [{"definition": s.definition, "probability": p} for s, p in verdict.ranked()]
        answer = {"senses": senses, "none_probability": verdict.none}
        occurrences.append({"start": start, "end": end} | answer)
        if start == span[0]:
            reply.data = answer
        if len(mentions) > 1:
            before, after = text[:start][-CONTEXT_CHARACTERS:], text[end:][:CONTEXT_CHARACTERS]
            reply.blocks.append(f"{before}[{text[start:end]}]{after}")
        chances = [(p, str(s.definition)) for s, p in verdict.ranked()]
        chances.append((verdict.none, "(none of these)"))
        rows = [[f"{chance:.0%}", label] for chance, label in sorted(chances, reverse=True)]
        reply.blocks.append(table(None, ["probability", "definition"], rows))
    reply.data["occurrences"] = occurrences
    return reply


def _open(arguments: argparse.Namespace) -> "Run":
    from amended.runs.run import Run

    return Run(arguments.folder)


def _by_sense(
    run: "Run", concept: str, key: str, ask: Callable[[str | None], list[dict[str, Any]]]
) -> "Reply":
    """Ask once for each of the concept's senses; `for_sense` tells the answers apart."""
    from amended.cli.printing import Reply, table
    from amended.senses.glossary import Sense

    reply = Reply({"concept": concept, key: []})
    for each in run.senses(concept) or [Sense(concept)]:
        rows = ask(each.sense_id or None)
        reply.data[key] += [row | {"for_sense": each.sense_id or None} for row in rows]
        if label := each.definition or each.sense_id:
            reply.blocks.append(f"{each.concept}: {label}")
        cells = list(map(_cells, rows))
        reply.blocks.append(table(None, ["score", key[:-1]], cells) if rows else f"No {key}.")
    return reply


def _cells(row: dict[str, Any]) -> list[str]:
    if "text" in row:
        label = row["text"]
    else:
        label = f"{row['concept']}: {row['definition']}" if row["definition"] else row["concept"]
    return [f"{row['score']:.2f}", label]


def _text(value: str) -> str:
    if not value.strip():
        raise argparse.ArgumentTypeError("is empty")
    return value
