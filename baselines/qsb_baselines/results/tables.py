"""One writer for each format. Whatever a table says, pdfLaTeX compiles it with booktabs alone."""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd
from pylatexenc.latexencode import unicode_to_latex

from qsb_baselines.results.aggregate import Row


def number(value: float | None, places: int = 3) -> str:
    """A number as text, or a dash if there is none."""
    if value is None:
        return "-"
    # Exact win rates often end in 5, and float noise must not split them. Adding 0 mends -0.0.
    return f"{round(value + 1e-9, places) + 0:.{places}f}"


def interval(low: float | None, high: float | None, places: int = 3) -> str:
    """An interval as text, or a dash if there is none."""
    return "-" if low is None else f"{number(low, places)} to {number(high, places)}"


def as_frame(rows: list[Row]) -> pd.DataFrame:
    """Rows as a table in which a missing number is NaN, and any other missing value is None."""
    frame = pd.DataFrame(rows)
    for name, column in frame.items():
        if column.hasnans and not pd.api.types.is_numeric_dtype(column):
            frame[name] = column.astype(object).where(column.notna(), None)
    return frame


def as_csv(rows: Sequence[Mapping[str, Any]]) -> str:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    guarded = [{key: _no_formula(value) for key, value in row.items()} for row in rows]
    return pd.DataFrame(guarded, dtype=object).to_csv(index=False, lineterminator="\n")


def as_markdown(table: Sequence[Sequence[str]]) -> str:
    """Rows of text, headings first."""
    head, *body = ("| " + " | ".join(map(markdown_text, row)) + " |" for row in table)
    return "\n".join([head, "|" + "---|" * len(table[0]), *body])


def markdown_text(text: str) -> str:
    """Text on one line, in which Markdown finds no markup."""
    return re.sub(r"([\\`*_\[\]<>|#&~$!])", r"\\\1", " ".join(text.split()))


def _no_formula(value: Any) -> Any:
    return f"'{value}" if isinstance(value, str) and re.match(r"\s*[=+\-@]", value) else value


# LaTeX's default fonts lack these, or pylatexenc writes them with commands of other packages.
_UNPRINTABLE = re.compile("[^ -~À-ſΑ-ΡΣ-Ωα-ω±–—†≤≥→]|[ÐÞðþĄąĐđĘęĮįŉŊŋŲųĸſ]")  # noqa: RUF001
# pylatexenc leaves these alone. They would join into other marks, or be read as arguments.
_MARKS = {"|": r"\textbar{}", "`": r"\textasciigrave{}"} | {mark: f"{{{mark}}}" for mark in "-*[]"}

Cells = Sequence[str]


def escaped(text: str) -> str:
    """Text as LaTeX. A name such as my_module:my_learner may break after each mark."""
    text = unicodedata.normalize("NFC", " ".join(text.split()))
    text = _UNPRINTABLE.sub(lambda letter: f"U+{ord(letter[0]):04X}", text)
    letters = (_MARKS.get(letter) or unicode_to_latex(letter) for letter in text)
    return re.sub(r"(?<=[_:=])(?=\w)", r"\\allowbreak{}", "".join(letters))


def boxed(width: float, lines: Cells, align: str = "centering") -> str:
    """A cell that takes a share of the page's width. Its lines after the first are smaller."""
    text = r"\par\scriptsize ".join(filter(None, lines))
    return rf"\parbox[t]{{{width}\linewidth}}{{\{align} {text}\strut}}"


def as_latex(
    caption: str, label: str, head: Cells, groups: Sequence[Sequence[Cells]], notes: Cells = ()
) -> str:
    """A table as wide as the page, with a rule above each group of rows. All its text is LaTeX."""
    size = r"\scriptsize" if len(head) > 7 else r"\footnotesize"
    columns = r"@{\extracolsep{\fill}}l" + "c" * (len(head) - 1) + "@{}"
    lines = [
        r"% Needs \usepackage{booktabs}",
        r"\begin{table*}[tp]",
        rf"\caption{{{caption}}}\label{{tab:qsb-{label}}}\medskip",
        size + r"\setlength{\tabcolsep}{2pt}",
        rf"\begin{{tabular*}}{{\linewidth}}{{{columns}}}",
        r"\toprule",
        " & ".join(head) + r" \\",
    ]
    for rows in filter(None, groups):
        lines += [r"\midrule", *(" & ".join(row) + r" \\" for row in rows)]
    lines += [r"\bottomrule", r"\end{tabular*}\par\smallskip"]
    lines += [r"\parbox{\linewidth}{\scriptsize\raggedright", *notes, "}", "\\end{table*}\n"]
    return "\n".join(lines)
