"""What is said in subtitles, as running text with every word at its place in the file."""

import html
import re
from collections.abc import Iterator

from amended.corpora.masks import PARAGRAPH_END, Mask, Prose, with_line_feeds

_TIME = r"(?:\d+:)?\d+:\d+(?:[,.:]\d+)?"
_TIMING = re.compile(rf"\s*{_TIME}(?:\s*--+>\s*|,){_TIME}")
_WORD_TIME = re.compile(rf"<{_TIME}>")
_REMARK = re.compile(r"(?:NOTE|STYLE|REGION)(?:\s|\Z)")
_DIALOGUE = re.compile(r"^Dialogue:(?:[^,\n]*,){9}(.*)", re.MULTILINE)
_TAG = re.compile(r"<rt>.*?(?:</rt>|(?=</ruby>))|</?[a-zA-Z\d][^<>\n]*>|\{\\[^{}\n]*\}")
_SPECIAL = re.compile(rf"(?P<tag>{_TAG.pattern})|(?P<space>\\[Nnh])|&#?\w+;")
_NEW_SPEAKER = re.compile(r"\s*(?:<[ib]>)?(?:[-–] ?(?=[^\W\d])|>>|&gt;&gt;)|(?=\s*<v[ .])")
_VOICE = re.compile(r"<v[ .][^<>]*>")


def read_subtitles(text: str) -> Prose:
    """SubRip, WebVTT, SubViewer and SubStation Alpha. A sentence goes on from cue to cue."""
    mask, source = Mask(text), with_line_feeds(text)
    lines = [line.span(1) for line in _DIALOGUE.finditer(source)] or [*_spoken_lines(source)]
    if not lines and text.strip() and not text.startswith("WEBVTT"):
        raise ValueError("it has no cue with a time, as subtitles have")
    last, voice = 0, ""
    for start, end in lines:
        if turn := _NEW_SPEAKER.match(source, start, end):
            named = _VOICE.search(source, start, end)
            if not named or named[0] != voice:
                mask.marks[last] = PARAGRAPH_END
            start, voice = turn.end(), named[0] if named else ""
        mask.kept += start, end
        for special in _SPECIAL.finditer(source, start, end):
            mask.dropped += special.span()
            if not special["tag"]:
                mask.write(*special.span(), " " if special["space"] else html.unescape(special[0]))
        mask.marks[last := end] = "\n"
    return mask.prose()


def _spoken_lines(source: str) -> Iterator[tuple[int, int]]:
    lines = source.split("\n")
    is_timing = [bool(_TIMING.match(line)) for line in lines] + [False]
    rolls = bool(_WORD_TIME.search(source))
    at, in_cue, is_first, previous = 0, False, False, ""
    for number, line in enumerate(lines):
        start, at = at, at + len(line) + 1
        follows_gap = not lines[number - 1].strip()
        is_name = is_timing[number + 1] and (follows_gap or line.strip().isdigit())
        if is_timing[number]:
            in_cue = is_first = True
        elif follows_gap and _REMARK.match(line):
            in_cue = False
        elif in_cue and not is_name and (said := _TAG.sub("", line).strip()):
            # Captions that appear word by word begin each cue with the line before it.
            if not (is_first and said == previous and rolls):
                yield start, start + len(line.rstrip())
            is_first, previous = False, said
