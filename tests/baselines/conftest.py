import pytest
from matplotlib.figure import Figure

from qsb_baselines.results import leaderboard_figure
from qsb_baselines.runs import recording


@pytest.fixture(autouse=True)
def blank_figures(request, monkeypatch):
    """Rendering a figure takes longer than most runs, so only the tests that ask for it do."""
    if not request.node.get_closest_marker("draws"):
        monkeypatch.setattr(Figure, "savefig", lambda _, stream, **how: stream.write(b"blank"))


@pytest.fixture
def no_pictures(monkeypatch, in_this_process, command):
    """Spare the making of figures too."""

    def skip(*_):
        pass

    monkeypatch.setattr(recording, "save_curve", skip)
    monkeypatch.setattr(leaderboard_figure, "save_leaderboard", skip)
    monkeypatch.setattr(leaderboard_figure, "save_track_curves", skip)
