import pytest

from qsb_baselines.results import leaderboard_figure
from qsb_baselines.runs import recording


@pytest.fixture(autouse=True)
def quickly(blank_figures, small_samples):
    """Every test of the baselines takes these two."""


@pytest.fixture
def no_pictures(monkeypatch, in_this_process, command):
    """Spare the making of figures too."""

    def skip(*_):
        pass

    monkeypatch.setattr(recording, "save_curve", skip)
    monkeypatch.setattr(leaderboard_figure, "save_leaderboard", skip)
    monkeypatch.setattr(leaderboard_figure, "save_track_curves", skip)
