import pytest
from matplotlib.figure import Figure

from qsb_baselines.results import leaderboard_figure
from qsb_baselines.runs import recording
from qsb_pettingzoo.evaluation import thresholds


@pytest.fixture(autouse=True)
def blank_figures(request, monkeypatch):
    """Rendering a figure takes longer than most runs, so only the tests that ask for it do."""

    def save_the_lines(figure, stream, **how):
        lines = [line.get_xydata() for axes in figure.axes for line in axes.lines]
        stream.write(b"".join([b"lines", *(line.tobytes() for line in lines)]))

    if not request.node.get_closest_marker("draws"):
        monkeypatch.setattr(Figure, "savefig", save_the_lines)


@pytest.fixture(autouse=True)
def small_samples(monkeypatch):
    """The size of a sampled score is tested with `evaluate`."""
    monkeypatch.setattr(thresholds, "_MOST_GAMES", 2**14)
    monkeypatch.setattr(thresholds, "_DEFAULT_FLOATS", 2**24)
    monkeypatch.setattr(thresholds, "QUICK_FLOATS", 2**23)


@pytest.fixture
def no_pictures(monkeypatch, in_this_process, command):
    """Spare the making of figures too."""

    def skip(*_):
        pass

    monkeypatch.setattr(recording, "save_curve", skip)
    monkeypatch.setattr(leaderboard_figure, "save_leaderboard", skip)
    monkeypatch.setattr(leaderboard_figure, "save_track_curves", skip)
