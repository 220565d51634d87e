import json
import os
import shlex

import pytest

os.environ.setdefault("SDL_VIDEODRIVER", "dummy")
os.environ.setdefault("OMP_NUM_THREADS", "1")  # the tests themselves run in parallel


@pytest.fixture
def no_pauses(monkeypatch):
    """Let the window show its frames without waiting for a viewer."""
    monkeypatch.setattr("pygame.time.wait", lambda milliseconds: None)


@pytest.fixture
def command(capsys, tmp_path, monkeypatch):
    """Run a command line in a scratch folder, check its status, and return what it printed."""
    from qsb_baselines.commands.main import main as qsb_baselines
    from qsb_pettingzoo.cli.main import main as qsb

    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COLUMNS", "120")

    def run(line, status=0):
        program, *arguments = shlex.split(line)
        returned = {"qsb": qsb, "qsb-baselines": qsb_baselines}[program](arguments)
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
    from qsb_baselines.experiments import workers

    def run(jobs, count, scratch):
        yield from ((job, workers.run_job(job, scratch)) for job in jobs)

    monkeypatch.setattr(workers, "run_locally", run)
