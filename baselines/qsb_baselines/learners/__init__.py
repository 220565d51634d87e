"""The learners by `--algo`, and their teams by the name that a weights file gives."""

from qsb_baselines.learners.base import Learner, Team
from qsb_baselines.learners.dial import Codebook, Dial
from qsb_baselines.learners.networks import Networks
from qsb_baselines.learners.reinforce import Reinforce
from qsb_baselines.learners.sb3 import MlpTeam, Sb3Learner
from qsb_baselines.learners.seesaw import Seesaw, Tables

LEARNERS: dict[str, type[Learner]] = {
    "ppo": Sb3Learner,
    "a2c": Sb3Learner,
    "dqn": Sb3Learner,
    "dial": Dial,
    "reinforce": Reinforce,
    "seesaw": Seesaw,
}
TEAMS: dict[str, type[Team]] = {team.kind: team for team in (MlpTeam, Codebook, Networks, Tables)}
