"""The text of a PDF in the order of reading, less the running heads that cut its sentences."""

import ctypes
import itertools
import re
import statistics
from collections import Counter
from collections.abc import Hashable, Iterator
from typing import Any, NamedTuple

_PAGES_WITH_A_RUNNING_HEAD = 3
_LINES_OF_A_RUNNING_HEAD = 4
_MARGIN = 0.15
"""The share of a page's height, at its top and at its foot, where running heads are."""
_HEADING = 1.15
"""A heading is so many times as high as other lines."""
_GUTTER = 0.7
"""The narrowest gap between columns, in heights of a line."""
_WORDS_OF_A_COLUMN = 3
_COLUMN_WIDTH = 8
"""A column's lines hold so many words and are so many heights long. A table's cells are shorter."""
_CHARACTERS_OF_A_STAMP = 100
_OBJECTS_OF_A_BLANK_PAGE = 20

# PDFium has its own mark for a hyphen at the end of a line.
_WORD = re.compile(r"[^\s\x02\ufffe]*[\x02\ufffe]|\S+|\n")
_PAGE_NUMBER = re.compile(r"[-– /\d]+")
_SENTENCE_END = (".", "。", "!", "?")


class _Word(NamedTuple):
    text: str
    left: float
    right: float


class _Line(NamedTuple):
    words: list[_Word]
    top: float
    """Measured from the top of the page."""
    height: float

    @property
    def text(self) -> str:
        return " ".join(word.text for word in self.words)


class _Page(NamedTuple):
    lines: list[_Line]
    height: float
    is_unread: bool


def read_pdf(content: bytes) -> tuple[str, str]:
    """The text line by line, and what could not be read."""
    import pypdfium2

    with pypdfium2.PdfDocument(content) as document:
        pages = [_read_page(document, number) for number in range(len(document))]
    if not any(page.lines for page in pages):
        raise ValueError("it has no text layer; if it is a scan, run OCR on it")
    _remove_running_heads(pages)
    text = "\n".join(line.text for page in pages for line in _by_column(page.lines))
    unread = [number for number, page in enumerate(pages, 1) if page.is_unread]
    cause = f"{len(unread)} of {len(pages)} pages have no text layer; if they are scans, run OCR"
    return text, f"{cause} on them: {_ranges(unread)}" if unread else ""


def _ranges(numbers: list[int]) -> str:
    runs = itertools.groupby(enumerate(numbers), lambda pair: pair[1] - pair[0])
    lists = ([number for _, number in run] for _, run in runs)
    return ", ".join(f"{run[0]}-{run[-1]}" if run[1:] else f"{run[0]}" for run in lists)


def _read_page(document: Any, number: int) -> _Page:
    import pypdfium2

    try:
        page = document[number]
        lines = [*_lines(page)]
    except pypdfium2.PdfiumError:
        return _Page([], 0, is_unread=True)
    is_unread = False
    if sum(len(line.text) for line in lines) < _CHARACTERS_OF_A_STAMP:
        objects = [*page.get_objects()]
        images = [each.get_bounds() for each in objects if isinstance(each, pypdfium2.PdfImage)]
        area = sum((right - left) * (top - bottom) for left, bottom, right, top in images)
        is_drawn = bool(images) or len(objects) > _OBJECTS_OF_A_BLANK_PAGE
        is_unread = area > page.get_width() * page.get_height() / 2 if lines else is_drawn
    height = page.get_height()
    page.close()
    return _Page(lines, height, is_unread)


def _lines(page: Any) -> Iterator[_Line]:
    """The lines in the order in which they are drawn."""
    from pypdfium2 import raw

    layer, box, page_top = page.get_textpage(), raw.FS_RECTF(), page.get_bbox()[3]
    text = layer.get_text_range()
    has_pairs = len(text.encode("utf-16-le")) > 2 * len(text)
    is_aligned = len(text) == layer.count_chars() and not has_pairs

    def measure(at: int) -> Any:
        if not is_aligned:
            at = len(text[:at].encode("utf-16-le")) // 2 if has_pairs else at
            at = raw.FPDFText_GetCharIndexFromTextIndex(layer.raw, at)
        raw.FPDFText_GetLooseCharBox(layer.raw, at, ctypes.byref(box))
        return box

    words: list[_Word] = []
    top = height = 0.0
    for word in _WORD.finditer(text + "\n"):
        is_broken = word[0][-1] in "\x02\ufffe"
        if word[0] != "\n":
            left = measure(word.start()).left
            # PDFium joins lines that overlap in height, as those of neighbouring columns may.
            if words and left < words[-1].left and page_top - box.top > top + height / 2:
                yield _Line(words, top, height)
                words = []
            if not words:
                top, height = page_top - box.top, max(1, box.top - box.bottom)
            shown = f"{word[0][:-1]}-" if is_broken else word[0]
            words.append(_Word(shown, left, measure(word.end() - 1).right))
        if words and (is_broken or word[0] == "\n"):
            yield _Line(words, top, height)
            words = []


def _remove_running_heads(pages: list[_Page]) -> None:
    """Peel lines off the top and the foot of the pages, for as long as other pages share them."""
    with_text = sum(bool(page.lines) for page in pages)
    size = statistics.median(line.height for page in pages for line in page.lines)
    for at_foot in (False, True):
        orders = [sorted(page.lines, key=lambda line: line.top, reverse=at_foot) for page in pages]
        outer = [order[:_LINES_OF_A_RUNNING_HEAD] for order in orders]
        keys = [[_keys(line, number, size) for line in lines] for number, lines in enumerate(outer)]
        counts = Counter(key for page in keys for key in set().union(*page))
        for page, order, page_keys in zip(pages, orders, keys, strict=True):
            apart = _lines_set_apart(order, page.height)
            for rank, (line, line_keys) in enumerate(zip(order, page_keys, strict=False)):
                same = counts[line_keys[0]]
                if rank < apart:
                    needed = max(2, min(with_text, _PAGES_WITH_A_RUNNING_HEAD))
                    is_head = max(counts[key] for key in line_keys) >= needed
                else:  # Among the text, a sentence may well be repeated.
                    is_sentence = line.text.endswith(_SENTENCE_END)
                    is_common = same >= max(_PAGES_WITH_A_RUNNING_HEAD, with_text / 3)
                    is_head = is_common and not is_sentence and rank < 2
                is_number = (rank < apart or not rank) and _PAGE_NUMBER.fullmatch(line.text)
                if (is_head or is_number) and len(page.lines) > 1:
                    page.lines.remove(line)
                elif rank >= apart:
                    break


def _keys(line: _Line, page: int, usual_height: float) -> list[Hashable]:
    """What a running head shares with others: its words, or a count of the pages at its level."""
    level, words = round(line.top / line.height), line.words
    if line.height > _HEADING * usual_height:  # "Lesson 1" and "Lesson 2" are text.
        return [line.text]
    keys: list[Hashable] = [re.sub(r"\d+", "", line.text)]
    for end, (left, right) in ((words[0], words[:2]), (words[-1], words[-2:])) if words[1:] else ():
        if re.fullmatch("[0-9]{1,5}", end.text) and right.left - left.right > 2 * line.height:
            keys.append((level, int(end.text) - page))
    return keys


def _lines_set_apart(order: list[_Line], height: float) -> int:
    """How many of the outermost lines lie in the margin, with a gap between them and the text."""
    count = 0
    for rank, (line, inner) in enumerate(itertools.pairwise(order[: _LINES_OF_A_RUNNING_HEAD + 1])):
        if _MARGIN * height < line.top < (1 - _MARGIN) * height:
            break
        if abs(inner.top - line.top) > 1.8 * min(line.height, inner.height):
            count = rank + 1
    return count


def _by_column(lines: list[_Line]) -> list[_Line]:
    """Where columns were drawn a row at a time, put each column's lines together."""
    for at in range(len(lines)):
        for edge in _edges(lines, at):
            if columns := _columns(lines, at, edge):
                first, end, left, right = columns
                parts = (left, right, lines[end:])
                return lines[:first] + [line for part in parts for line in _by_column(part)]
    return lines


def _edges(lines: list[_Line], at: int) -> Iterator[float]:
    """Where text begins after a wide gap, in a line or in the next if that stands beside it."""
    line, words = lines[at], lines[at].words
    if at + 1 < len(lines) and abs(lines[at + 1].top - line.top) < line.height:
        words = [*words, lines[at + 1].words[0]]
    gaps = {after.left: after.left - before.right for before, after in itertools.pairwise(words)}
    # A justified line may have wide gaps between all of its words.
    usual = statistics.median_low(gaps.values()) if len(gaps) > 2 else 0
    yield from (edge for edge, gap in gaps.items() if gap >= max(_GUTTER * line.height, 2 * usual))


def _columns(
    lines: list[_Line], at: int, edge: float
) -> tuple[int, int, list[_Line], list[_Line]] | None:
    """The lines around one that all leave the gap before an edge free, and their two columns."""
    width = _GUTTER * lines[at].height
    low, high = edge - width, edge - width / 4

    def is_free(number: int, neighbour: int) -> bool:
        line = lines[number]
        is_near = abs(line.top - lines[neighbour].top) < 3 * line.height
        return is_near and not any(w.left < high and w.right > low for w in line.words)

    first, end = at, at + 1
    while first and is_free(first - 1, first):
        first -= 1
    while end < len(lines) and is_free(end, end - 1):
        end += 1
    left: list[_Line] = []
    right: list[_Line] = []
    for line in lines[first:end]:
        for side, is_left in ((left, True), (right, False)):
            if words := [word for word in line.words if (word.left < high) == is_left]:
                side.append(line._replace(words=words))
    flush = sum(abs(line.words[0].left - edge) < width / 10 for line in right)
    are_columns = flush >= max(2, len(right) / 3) and _is_column(left) and _is_column(right)
    return (first, end, left, right) if are_columns else None


def _is_column(lines: list[_Line]) -> bool:
    if len(lines) < 2:
        return False
    words = statistics.median(len(line.words) for line in lines)
    width = statistics.median((a.words[-1].right - a.words[0].left) / a.height for a in lines)
    return width >= _COLUMN_WIDTH and (words >= _WORDS_OF_A_COLUMN or not lines[0].text.isascii())
