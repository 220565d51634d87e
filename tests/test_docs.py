"""The pages' code blocks run, in order, and their links and tables are true."""

import ast
import io
import re
import shlex
from pathlib import Path

import pytest

from qsb_baselines.commands.main import COMMANDS
from qsb_pettingzoo import GameConfig
from qsb_pettingzoo.cli.limits import LimitsCommand
from qsb_pettingzoo.settings.command import parse
from qsb_pettingzoo.theory.tasks import every_task

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
EACH_PAGE = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
HALF_A_DIGIT = 0.00005001


def run_line(line, command, parsed_only):
    """Run a shell line. Training is cut short, and what takes long or a cluster is only parsed."""
    words = shlex.split(re.sub(r"^\w+=\S+ ", "", line), comments=True)
    if words[0] == "make":
        assert re.search(rf"^{words[1]}:", (ROOT / "Makefile").read_text(), re.MULTILINE)
    elif words[0] in ("pip", "bash"):  # .ci/run and make test-frameworks run these
        assert all((ROOT / word).exists() for word in words if word.endswith((".sh", ".txt")))
    elif (
        words[1] in ("sanity", "benchmark")
        or "--ray" in words
        or "baselines/sweeps" in line
        or parsed_only & {*words}
    ):
        parsed = parse(words[0], COMMANDS[words[1]], words[2:])
        if "baselines/sweeps" in line:
            assert (ROOT / parsed.file).exists()
            parsed_only.add(str(parsed.out))
    else:
        command(shlex.join(words + ["--steps", "1"] * (words[1] == "train")))


@EACH_PAGE
@pytest.mark.slow
@pytest.mark.usefixtures("in_this_process", "own_modules")
def test_code_blocks(page, command, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.StringIO())
    names, parsed_only = {"__name__": "__main__"}, set()
    for language, code in re.findall(r"^```(\w*)\n(.*?)^```", page.read_text(), re.M | re.S):
        if language == "python":
            if saved := re.match(r"# (\w+\.py)\n", code):
                Path(saved[1]).write_text(code)
            exec(compile(code, page.name, "exec"), names)
        elif language == "toml":
            Path(code.split()[1]).write_text(code)  # its first line is "# name.toml"
        else:
            assert language == "bash"
            for line in code.splitlines():
                run_line(line, command, parsed_only)


@EACH_PAGE
def test_links(page):
    prose = re.sub(r"^```.*?^```", "", page.read_text(), flags=re.M | re.S)
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text(), re.MULTILINE)
            assert anchor in [
                heading.lower().replace(",", "").replace(" ", "-") for heading in headings
            ]


def test_the_tables_of_keywords_and_parts():
    page, config = (ROOT / "docs/environment.md").read_text(), GameConfig()
    defaults = dict(re.findall(r"^\| `(\w+)` \| `([^`]+)` \|", page, re.MULTILINE))
    assert {name: ast.literal_eval(value) for name, value in defaults.items()} == {
        name: getattr(config, name) for name in GameConfig.__dataclass_fields__
    }
    parts = re.findall(
        r"^\| `(\w+)` \|", page.split("## Observations")[1].split("##")[0], re.MULTILINE
    )
    assert parts == list(config.observation_slices)


def test_the_example_learner_is_the_one_on_its_page():
    code = (ROOT / "examples/hill_climb.py").read_text().split('"""\n\n', 1)[1]
    assert code in (ROOT / "docs/your-learner.md").read_text()


def benchmark_table(first_headings):
    """The rows of a table on the benchmark's page, headings first."""
    page = (ROOT / "docs/benchmark.md").read_text().replace("`", "")
    head, _, *body = page[page.index(first_headings) :].split("\n\n")[0].splitlines()
    return [[cell.strip() for cell in row.split("|")[1:-1]] for row in (head, *body)]


def test_the_table_of_tasks():
    rows = benchmark_table("| track | task |")[1:]
    assert [row[1] for row in rows] == list(every_task())
    for (_, _, flags, *rates, _), task in zip(rows, every_task().values(), strict=True):
        assert parse("qsb", LimitsCommand, flags.split()).game() == task.config
        exact = task.floor, task.reference, task.ceiling
        assert [*map(float, rates)] == pytest.approx(exact, abs=HALF_A_DIGIT)
