import pytest
import torch

from qsb_baselines.learners import imitate
from qsb_baselines.storage.run_folder import RunFolder
from qsb_baselines.storage.settings import TrainSettings
from qsb_baselines.storage.tensors import load_tensors
from qsb_baselines.training.loop import train


def interrupt(metrics, stages):
    if len(metrics) == 3:
        raise KeyboardInterrupt


@pytest.mark.filterwarnings("ignore:the copy of the teacher")
@pytest.mark.parametrize(
    "settings",
    [
        {"algo": "dial", "comms_size": 2, "channel_noise": 0.1, "steps": 5000},
        {"algo": "reinforce", "boxes": (1,), "steps": 20_000},
        {"algo": "reinforce", "boxes": (1,), "pad": False, "restarts": 3, "steps": 2000},
        {"algo": "reinforce", "imitate": "majority", "steps": 2000},
        {"algo": "seesaw", "boxes": (2, 1), "restarts": 5},
    ],
)
def test_a_resumed_run_ends_as_an_uninterrupted_one(tmp_path, monkeypatch, settings):
    monkeypatch.setattr(imitate, "MAX_UPDATES", 5)
    settings = TrainSettings(field_size=2, **settings)
    whole, resumed = RunFolder(tmp_path / "whole"), RunFolder(tmp_path / "resumed")
    train(settings, whole.path)
    with pytest.raises(KeyboardInterrupt):
        train(settings, resumed.path, on_stage=interrupt)
    train(settings, resumed.path, resume=True)
    expected, got = (load_tensors(folder.weights)[0] for folder in (whole, resumed))
    torch.testing.assert_close(got, expected, rtol=0, atol=0)
