import gc
import json
import os
import shlex
import sys
from pathlib import Path

import pytest

os.environ.setdefault("SDL_VIDEODRIVER", "dummy")
os.environ["JAX_NUM_CPU_DEVICES"] = "4"  # so that games can be sharded
os.environ.setdefault("OMP_NUM_THREADS", "1")  # the tests themselves run in parallel
# With these, glibc reuses freed memory in the workers, where fresh pages would cost far more.
os.environ.setdefault("MALLOC_MMAP_THRESHOLD_", str(2**25))
os.environ.setdefault("MALLOC_TRIM_THRESHOLD_", str(2**29))


def pytest_addoption(parser):
    parser.addoption("--seeds", type=int, help="run only the tests that train, on this many seeds")


def pytest_generate_tests(metafunc):
    if "training_seed" in metafunc.fixturenames:
        metafunc.parametrize("training_seed", range(metafunc.config.getoption("seeds") or 1))


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    training = [item for item in items if "training_seed" in item.fixturenames]
    for item in training:
        item.add_marker(pytest.mark.slow)
    if config.getoption("seeds"):
        items[:] = training


def pytest_collection_finish():
    # The collector would go through all of torch and JAX again and again.
    gc.freeze()
    gc.set_threshold(20_000)


@pytest.fixture
def blank_figures(request, monkeypatch):
    """Rendering a figure takes longer than most runs, so only the tests that ask for it do."""

    def save_the_lines(figure, stream, **how):
        lines = [line.get_xydata() for axes in figure.axes for line in axes.lines]
        data = b"".join([b"lines", *(line.tobytes() for line in lines)])
        (Path(stream).write_bytes if isinstance(stream, str) else stream.write)(data)

    if not request.node.get_closest_marker("draws"):
        monkeypatch.setattr("matplotlib.figure.Figure.savefig", save_the_lines)


@pytest.fixture
def small_samples(monkeypatch):
    """The size of a sampled score is tested with `evaluate`."""
    from qsb_pettingzoo.evaluation import thresholds

    monkeypatch.setattr(thresholds, "_MOST_GAMES", 2**14)
    monkeypatch.setattr(thresholds, "_DEFAULT_FLOATS", 2**24)
    monkeypatch.setattr(thresholds, "QUICK_FLOATS", 2**23)


@pytest.fixture
def no_pauses(monkeypatch):
    """Let the window show its frames without waiting for a viewer."""
    monkeypatch.setattr("pygame.time.wait", lambda milliseconds: None)


@pytest.fixture
def command(capsys, tmp_path, monkeypatch):
    """Run a command line in a scratch folder, check its status, and return what it printed."""
    from qsb_baselines.cli.main import main as qsb_baselines
    from qsb_pettingzoo.cli.main import main as qsb

    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COLUMNS", "120")

    def run(line, status=0):
        program, *arguments = shlex.split(line)
        try:
            returned = {"qsb": qsb, "qsb-baselines": qsb_baselines}[program](arguments)
        except SystemExit as stop:  # tyro's own refusal of a flag, which is a box
            assert stop.code == status
            return " ".join("".join(capsys.readouterr()).split())
        printed = capsys.readouterr()
        assert returned == status, printed.err
        if status == 2:
            assert (printed.out, printed.err.count("\n")) == ("", 1), printed.err
            return printed.err
        return json.loads(printed.out) if "--json" in arguments else printed.out + printed.err

    return run


@pytest.fixture
def in_this_process(monkeypatch):
    """Spare the start of worker processes, where they are not what is tested."""
    from qsb_baselines.sweeps import workers

    def run(tasks, count, scratch):
        yield from ((name, workers.run_job(task, scratch)) for name, task in tasks.items())

    monkeypatch.setattr(workers, "run_locally", run)


@pytest.fixture
def own_modules(monkeypatch, tmp_path):
    """Forget, afterwards, the modules that a test wrote and imported."""
    monkeypatch.setattr(sys, "path", list(sys.path))
    yield
    for name, module in list(sys.modules.items()):
        if str(vars(module).get("__file__") or "").startswith(str(tmp_path)):
            del sys.modules[name]
