"""Tables as CSV, Markdown and LaTeX. Each format escapes its markup, so that a name stays text."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from fairfold.report.csvfile import csv_rows

_MARKDOWN_SPECIAL = re.compile(r"[\\|<>*_`\[\]&$~]")
_LATEX_SPECIAL = {
    **{character: f"\\{character}" for character in "&%$#_{}"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",
    "*": "{*}",
    '"': r"\texttt{\char34}",
    "±": r"$\pm$",
    "²": r"\textsuperscript{2}",
    "†": r"\dag{}",
}
_PDFLATEX_ACCENTS = "\u0300\u0301\u0302\u0303\u0308\u030a\u030c\u0327"
"""The combining accents that pdfLaTeX can set on an ASCII letter, one at a time."""
_PDFLATEX_CHARACTERS = "ßæÆøØłŁ–—"
"""The other characters outside ASCII that pdfLaTeX can set."""


class Bold(str):
    """A value of a table that is set in bold."""

    __slots__ = ()


class Best(Bold):
    """The best score among its rivals, which is underlined as well."""

    __slots__ = ()


def starred(value: str) -> str:
    """Return a value for plain text, with a star after it if it is bold, or two if it is best."""
    return (
        f"{value} {'**' if isinstance(value, Best) else '*'}" if isinstance(value, Bold) else value
    )


@dataclass(frozen=True)
class Table:
    """A table of formatted values, with its title and a note on how to read it."""

    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    note: str = ""
    text_columns: int = 1
    """How many leading columns hold words. The others hold numbers, and are aligned right."""

    def csv(self) -> str:
        """Return the header and rows as CSV. CSV has no bold, so such values are `starred`."""
        rows = (map(starred, row) for row in self.rows)
        return csv_rows([self.header, *rows])

    def markdown(self) -> str:
        """Return the title, the table and the note as Markdown."""
        title = f"**{_escape_markdown(self.title)}**\n\n"
        note = f"\n{_escape_markdown(self.note)}\n" if self.note else ""
        return title + markdown_table(self.header, self.rows, self.text_columns) + note

    def latex(self) -> str:
        """Return a LaTeX `table` environment, with the title and the note as its caption."""
        columns = "l" * self.text_columns + "r" * (len(self.header) - self.text_columns)
        caption = _escape_latex(f"{self.title}. {self.note}")
        lines = [
            r"% It needs \usepackage{booktabs,graphicx}, and shrinks if it is wider than the text.",
            r"\begin{table}",
            r"\centering",
            rf"\caption{{{caption}}}",
            r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
            rf"\begin{{tabular}}{{{columns}}}",
            r"\toprule",
            _latex_row(self.header),
            r"\midrule",
            *map(_latex_row, self.rows),
            r"\bottomrule",
            r"\end{tabular}}",
            r"\end{table}",
        ]
        return "\n".join(lines) + "\n"


def markdown_table(
    header: Sequence[str], rows: Iterable[Sequence[str]], text_columns: int | None = None
) -> str:
    """Return a Markdown table without a title or a note.

    The columns after the first `text_columns` are aligned right. By default none is.
    """
    left = len(header) if text_columns is None else text_columns
    rule = ["---" if column < left else "---:" for column in range(len(header))]
    return "".join(f"{_markdown_row(row)}\n" for row in (header, rule, *rows))


def _markdown_row(row: Sequence[str]) -> str:
    values = (_marked(v, _escape_markdown(v), "**%s**", "<ins>%s</ins>") for v in row)
    return f"| {' | '.join(values)} |"


def _latex_row(row: Sequence[str]) -> str:
    values = (_marked(v, _escape_latex(v), r"\textbf{%s}", r"\underline{%s}") for v in row)
    return " & ".join(values) + r" \\"


def _marked(value: str, text: str, bold: str, underlined: str) -> str:
    """Put the `text` of a value into those of the two templates that its type asks for."""
    text = bold % text if isinstance(value, Bold) else text
    return underlined % text if isinstance(value, Best) else text


def _escape_markdown(text: str) -> str:
    return _MARKDOWN_SPECIAL.sub(r"\\\g<0>", _on_one_line(text))


def _escape_latex(text: str) -> str:
    """Escape text for LaTeX, and set the hyphen of a negative number as a minus sign."""
    escaped = "".join(_LATEX_SPECIAL.get(c) or _latex_character(c) for c in _on_one_line(text))
    return re.sub(r"(?<![\w)])-(?=\d)", "$-$", escaped)


def _latex_character(character: str) -> str:
    """Return LaTeX for a character that any engine accepts.

    Where pdfLaTeX lacks the character, it gets a Greek letter's command or the code point. Unicode
    engines always get the character itself.
    """
    base, *accents = list(unicodedata.normalize("NFD", character))
    is_latin = base.isascii() and len(accents) < 2 and set(accents) <= set(_PDFLATEX_ACCENTS)
    if is_latin or character in _PDFLATEX_CHARACTERS:
        return character
    name = unicodedata.name(character, "").lower().replace("lamda", "lambda")
    greek = re.fullmatch(r"greek small letter (?!omicron)(\w+)", name)
    stand_in = f"$\\{greek[1]}$" if greek else f"{{[}}U+{ord(character):04X}]"
    return rf"\ifdefined\Umathchar {character}\else {stand_in}\fi{{}}"


def _on_one_line(text: str) -> str:
    return " ".join(text.split())
