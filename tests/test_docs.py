"""The pages' code blocks run, in order, and their links and tables are true."""

import ast
import io
import re
import runpy
import shlex
import tomllib
from importlib.metadata import metadata
from pathlib import Path

import pytest
from packaging.specifiers import SpecifierSet

import qsb_baselines as qb
import qsb_pettingzoo as qsb
from qsb_baselines.cli.main import COMMANDS
from qsb_pettingzoo import GameConfig
from qsb_pettingzoo.cli.limits import LimitsCommand
from qsb_pettingzoo.settings.command import parse

ROOT = Path(__file__).parents[1]
PAGES = [
    ROOT / "README.md",
    *sorted({*ROOT.glob("docs/*.md")} - {ROOT / "docs/index.md", ROOT / "docs/changelog.md"}),
]
EACH_PAGE = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
HALF_A_DIGIT = 0.00005001


def run_line(line, command, parsed_only):
    """Run a shell line. Training is cut short, and what takes long or a cluster is only parsed."""
    words = shlex.split(re.sub(r"^\w+=\S+ ", "", line), comments=True)
    if words[0] == "make":
        assert re.search(rf"^{words[1]}:", (ROOT / "Makefile").read_text(), re.MULTILINE)
    elif words[0] == "python":  # the examples have tests of their own
        assert (ROOT / "examples" / words[1]).exists()
    elif words[0] in ("pip", "bash"):  # .ci/run and make test-frameworks run these
        assert all((ROOT / word).exists() for word in words if word.endswith((".sh", ".txt")))
    elif (
        words[1] in ("sanity", "benchmark")
        or {"--ray", "tune.toml"} & {*words}
        or parsed_only & {*words}
    ):
        parsed = parse(words[0], COMMANDS[words[1]], words[2:])
        if words[1] == "benchmark" or "tune.toml" in words:
            parsed_only.add(str(parsed.out))
    else:
        command(shlex.join(words + ["--steps", "1"] * (words[1] == "train")))


@EACH_PAGE
@pytest.mark.slow
@pytest.mark.usefixtures("in_this_process", "own_modules", "blank_figures", "small_samples")
def test_code_blocks(page, command, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.StringIO())
    names, parsed_only = {"__name__": "__main__"}, set()
    for language, code in re.findall(r"^```(\w*)\n(.*?)^```", page.read_text(), re.M | re.S):
        if language == "python":
            # SB3's training is cut short too.
            code = code.replace("262_144", "1").replace("env(1024,", "env(8,")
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
                re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings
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


def test_the_table_of_agents_spaces_and_rewards():
    page = (ROOT / "docs/environment.md").read_text().split("## ")[0]
    env, order, rewards = qsb.env(), [], {}
    for shot in (0, 1):
        env.reset(options={"field": [1] * 16})
        order = [env.agent_selection]
        env.step(0)
        order.append(env.agent_selection)
        (before,) = {*env.rewards.values()}
        env.step(shot)
        (rewards[shot],) = {*env.rewards.values()}
    ((observations, actions),) = {
        (str(env.observation_space(agent)), str(env.action_space(agent))) for agent in order
    }
    assert before == rewards[0]
    assert dict(re.findall(r"^\| ([\w ,]+) \| `([^`]+)` \|$", page, re.MULTILINE)) == {
        "import": "from {} import {}".format(*qsb.qsb_v0.__name__.split(".")),
        "agents": str(env.possible_agents),
        "order of turns": str(order),
        "observation space": observations,
        "action space": actions,
        "state space": str(env.state_space),
        "reward for a win, to both": str(rewards[1]),
        "reward for a loss, and before the end": str(rewards[0]),
        "render modes": str(sorted(env.metadata["render_modes"])),
    }


def test_the_example_learner_is_the_one_on_its_page():
    code = (ROOT / "examples/mine.py").read_text()
    assert code.count("\n") <= 40
    assert code in (ROOT / "docs/your-learner.md").read_text()


@pytest.mark.slow
def test_the_pages_of_results_are_current():
    script = runpy.run_path(str(ROOT / "scripts/write_results.py"))
    for path, text in script["pages"]().items():
        assert path.read_text() == text, "run python -m scripts.write_results"


def test_the_readme_has_the_best_general_scores():
    ranked = qb.leaderboard().dropna(subset="rank").query("division == 'general'")
    page = (ROOT / "README.md").read_text()
    rows = re.findall(r"^\| (\w+): [^|]* \| ([^|]*) \| ([^|]*) \|$", page, re.MULTILINE)
    assert [track for track, *_ in rows] == list(ranked["track"].unique())
    for track, *cells in rows:
        for cell, independent in zip(cells, (True, False), strict=True):
            rivals = ranked[(ranked["track"] == track) & (ranked["independent"] == independent)]
            best = rivals.nlargest(1, "mean").itertuples()
            words = [f"{row.label}: {row.mean:.3f} ({row.untrained:z.2f})" for row in best]
            assert [cell] == (words or ["none stored"])


def test_the_readme_names_the_pythons_that_we_and_pettingzoo_admit():
    def minors(specifier):
        return {minor for minor in range(30) if f"3.{minor}" in SpecifierSet(specifier)}

    page = (ROOT / "README.md").read_text()
    first, last = map(int, re.search(r"Python 3\.(\d+) to 3\.(\d+)", page).groups())
    ours = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["requires-python"]
    assert minors(ours) == set(range(first, last + 1))
    assert minors(ours) <= minors(metadata("pettingzoo")["Requires-Python"])


def test_the_tables_of_tasks():
    pages = "".join(
        (ROOT / f"docs/{name}.md").read_text() for name in ("benchmark", "entanglement")
    )
    rows = re.findall(r"^\| (\w+) \| `(\d+x[\w-]+)` \|(.*)\|$", pages, re.MULTILINE)
    assert sorted(name for _, name, _ in rows) == sorted(qsb.tasks())
    for track, name, rest in rows:
        task = qsb.tasks()[name]
        flags, *rates = rest.replace("`", "").split("|")
        assert task.track == track
        assert parse("qsb", LimitsCommand, flags.split()).game() == task.config
        exact = task.floor, task.reference, task.ceiling
        assert [*map(float, rates)] == pytest.approx(exact, abs=HALF_A_DIGIT)
