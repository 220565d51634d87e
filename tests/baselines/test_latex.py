"""The tables compile. `make test-frameworks` runs this where TeX is installed."""

import shutil
import subprocess
from pathlib import Path

import pytest

import qsb_baselines as qb
import qsb_pettingzoo as qsb
from qsb_baselines.results.tables import escaped

AWKWARD = [
    r"50% & #1 $x_i^2$ {a} ~\b",
    '*[first] <a|b> "q" `t\' a--b !`',
    "Żukowski, Pawłowski, Gödel: λ × Ω ≥ 量子 🚀",
    "a_very_long_name_of_a_module:and_of_a_function_in_it",
]


def named(config, seed, steps, *, style: str = ""):
    yield 0, qsb.strategy("simple", config=config)


named.prior = AWKWARD[1]


def test_letters_that_tex_lacks():
    assert escaped("Gödel λ 量 a--b") == r"G\"odel \ensuremath{\lambda} U+91CF a{-}{-}b"


named.plays = "qubits"


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs TeX Live")
@pytest.mark.filterwarnings("ignore:Glyph")
@pytest.mark.usefixtures("in_this_process")
def test_every_table_compiles_and_the_papers_fit_the_page(command):
    grid = {"channel_noise": [0, 0.1, 0.2, 0.3, 0.4], "seed": [0, 1], "options": {"style": AWKWARD}}
    qb.sweep({"name": " ".join(AWKWARD[:3]), "algo": named, "field_size": 1, "grid": grid}, "s")
    qb.report("s", "report")
    qb.benchmark(named, "mine", "1x4-2bit-2pairs", 1, {"style": AWKWARD[3]})
    command("qsb-baselines leaderboard --out report")
    kinds = "leaderboard-compact", "leaderboard-scores"
    for name, folder in {"stored": "report", "mine": "mine/report"}.items():
        tables = (Path(folder, f"{kind}.tex").read_text() for kind in kinds)
        Path(f"report/{name}.tex").write_text(r"\clearpage".join(tables))
    letters = (escaped(chr(code)) for code in range(0x20, 0x2300))
    Path("report/letters.tex").write_text("\n\n".join(letters))
    for name in ("methods", "letters", "stored", "mine"):
        packages = r"\usepackage{booktabs}"
        body = rf"\begin{{document}}\input{{report/{name}}}\end{{document}}"
        Path("paper.tex").write_text(rf"\documentclass{{article}}{packages}{body}")
        for _ in range(2):  # the second knows the labels
            tex = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "paper"]
            done = subprocess.run(tex, capture_output=True, text=True, errors="replace")
        assert done.returncode == 0, done.stdout
        assert not any(fault in done.stdout for fault in ("Overfull", "Warning")), done.stdout
    assert Path("report/methods.tex").read_text().count(r"\begin{table*}") == 2
