"""Text that is markup in one format or another."""

PIECES = [
    *("word", "é", "日本", "😀", "a_b", "_x_", "*y*", "**", "`z`", "``", "\\", "\\*", "|", "a | b"),
    *('"', "'", '"quoted"', "it's", "')", '")', "(", ")", "[", "]", "[a](b)", "![i](j)", "[^1]"),
    *("<b>", "</a>", "</script>", "<!--", "-->", "]]>", "&", "&amp;", "&#60;", "<", ">", "$x$"),
    *("{{ x }}", "{% y %}", "{#id}", "#", "##", "-", "---", "+", "=1+1", "@", "1.", "2)", "i."),
    *("..", ".. note::", "::", ":", ":ref:`x`", "link_", "|sub|", "[1]_", ">>>", "!!!", "~~", "%"),
    *(",", ";", "a, b"),
]


def awkward_text(generator, most=8):
    pieces = generator.choices(PIECES, k=generator.randint(1, most))
    return "".join(piece + generator.choice(["", " ", " "]) for piece in pieces).strip()
