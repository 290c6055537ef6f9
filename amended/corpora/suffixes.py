"""The endings of files that are one document each."""

from amended.corpora.shards import Format

DOCUMENT_SUFFIXES: dict[str, Format] = {
    **dict.fromkeys((".md", ".markdown", ".mdx", ".rmd", ".qmd"), "markdown"),
    **dict.fromkeys((".rst", ".rest"), "rst"),
    **dict.fromkeys((".html", ".htm", ".xhtml"), "html"),
    **dict.fromkeys((".css", ".js", ".svg", ".rtf"), "unknown"),  # Text, but no prose.
    **dict.fromkeys((".srt", ".vtt", ".sbv", ".ass", ".ssa"), "subtitles"),
    ".ipynb": "notebook",
    ".pdf": "pdf",
    ".docx": "docx",
}
