"""Tables for a paper, which pdfLaTeX compiles whatever the names in them.

pylatexenc leaves --, | and [ as they are, and writes some letters in ways that need packages.
"""

import itertools
import re
import unicodedata
from dataclasses import dataclass

_MARKS = {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "×": r"\texttimes{}",
    "†": r"\textdagger{}",
    '"': r"\texttt{\char34}",
    "`": r"\textasciigrave{}",
    "-": "{-}",  # Two hyphens would make a dash.
    "*": "{*}",  # After \\, LaTeX would read * and [ as its arguments.
    "[": "{[}",
    "]": "{]}",
} | {mark: "\\" + mark for mark in "&%$#_{}"}
_ACCENTS = dict(zip("\u0300\u0301\u0302\u0303\u0308\u030a\u030c\u0327", "`'^~\"rvc", strict=True))
# TeX has no command for omicron or the final sigma.
_GREEK = [chr(code) for code in range(0x3B1, 0x3CA) if code not in (0x3BF, 0x3C2)]
NEEDS_BOOKTABS = "% Needs \\usepackage{booktabs}\n"
_COLUMNS, _METHODS = 4, 11  # This many fit a page.

Cell = tuple[str, ...]  # a line, and any smaller ones beneath it


@dataclass(frozen=True)
class Table:
    """Methods by settings. Each row begins with its name, and the limits come last."""

    caption: str
    label: str
    head: list[str]
    methods: list[list[Cell]]
    limits: list[list[Cell]]
    notice: str = ""  # stands in bold before the caption of every part

    def as_booktabs(self) -> str:
        """One table environment, or several if one would not fit a page."""
        parts = itertools.product(
            range(0, len(self.methods), _METHODS), range(1, len(self.head), _COLUMNS)
        )
        floats = [self._float(number, *part) for number, part in enumerate(parts, 1)]
        return NEEDS_BOOKTABS + "\n".join(floats)

    def _float(self, number: int, row: int, column: int) -> str:
        columns = [0, *range(len(self.head))[column : column + _COLUMNS]]
        label = "-".join(["tab:qsb", *re.findall(r"[a-z0-9]+", self.label.lower())])
        caption = escaped(self.caption) if number == 1 else rf"Table~\ref{{{label}}}, continued."
        if self.notice:
            caption = rf"\textbf{{{escaped(self.notice)}}} {caption}"
        label += f"-{number}" * (number > 1)

        def line(cells: list[Cell]) -> str:
            return " & ".join(_cell(cells[at], first=at == 0) for at in columns) + r" \\"

        return "\n".join(
            [
                r"\begin{table}[htbp]",
                r"\centering\footnotesize\setlength{\tabcolsep}{2pt}",
                rf"\caption{{{caption}}}\label{{{label}}}\medskip",
                rf"\begin{{tabular}}{{@{{}}l{'c' * (len(columns) - 1)}@{{}}}}",
                r"\toprule",
                line([(name, "") for name in self.head]),
                r"\midrule",
                "\n\\addlinespace\n".join(map(line, self.methods[row : row + _METHODS])),
                *[r"\midrule"] * bool(self.limits),
                *map(line, self.limits),
                r"\bottomrule",
                r"\end{tabular}",
                "\\end{table}\n",
            ]
        )


def escaped(text: str) -> str:
    """Text as LaTeX that needs no package. A letter that its fonts lack becomes its code point."""
    return "".join(map(_letter, unicodedata.normalize("NFC", " ".join(text.split()))))


def breakable(text: str) -> str:
    """`escaped`, where a name such as my_module:my_learner may break after each mark."""
    return r"\allowbreak{}".join(map(escaped, re.split(r"(?<=[_:=])(?=\w)", text)))


def _letter(letter: str) -> str:
    if letter in _MARKS or (letter.isascii() and letter.isprintable()):
        return _MARKS.get(letter, letter)
    base, *accents = list(unicodedata.normalize("NFD", letter))
    if base.isascii() and base.isalpha() and len(accents) == 1 and accents[0] in _ACCENTS:
        return rf"\{_ACCENTS[accents[0]]}{{{base}}}"
    if letter in _GREEK:  # Unicode spells lambda as lamda.
        return rf"$\{unicodedata.name(letter).split()[-1].lower().replace('lamda', 'lambda')}$"
    return f"U+{ord(letter):04X}"


def _cell(lines: Cell, first: bool) -> str:
    width, align = (0.25, r"\raggedright") if first else (0.175, r"\centering")
    text = r"\par\scriptsize ".join(breakable(line) for line in lines if line)
    return rf"\parbox[t]{{{width}\linewidth}}{{{align} {text}\strut}}"
