"""The learners' defaults at the time of format 2, with which its unfinished runs go on.

This is a record of what was, so it never follows a change to a learner.
"""

import math
import tomllib
from pathlib import Path

from qsb_baselines.runs.job import Settings, Table

# The defaults that did not depend on the game are data.
LEARNERS = tomllib.loads(Path(__file__).with_suffix(".toml").read_text())


def earlier_defaults(settings: Settings, version: int) -> tuple[Table, int | None]:
    """The options and the steps that a version of a built-in learner gave to these settings."""
    given = settings.options
    fixed = LEARNERS[settings.algo]["options"]
    if settings.algo in ("ppo", "a2c", "dqn"):
        tuned, steps = _sb3(settings, version)
    elif "bob" in fixed:
        tuned, steps = _actors(settings, version), 2**22
    else:  # Their length follows from their options.
        tuned, steps = _with_restarts(settings), None
    return fixed | tuned | given, settings.steps or steps


def _actors(settings: Settings, version: int) -> Table:
    config = settings.training_game
    cells = config.layout.cells
    bits = config.comms_size
    signal = abs(1 - 2 * config.channel_noise) * math.sqrt(bits / cells)
    tuned: Table = {"symbol_bits": max(size for size in range(1, 5) if bits % size == 0)}
    if settings.algo == "dru":
        tuned = {"ent_coef": 0.6 * signal * min(1, 4 / math.sqrt(cells))}
    elif settings.algo == "gumbel":
        bonus = 1.6 * signal * math.sqrt(bits / cells) + abs(1 - 2 * config.enemy_probability)
        tuned.update(learning_rate=min(0.1, 0.3 / math.sqrt(cells)), ent_coef=bonus)
    elif config.qubits and config.born.closed_form:
        tuned.update(learning_rate=0.01, ent_coef=0.0, log_std_init=0.4)
    elif config.qubits:
        tuned.update(learning_rate=0.02, ent_coef=0.002, log_std_init=-1.0)
    elif config.question_size:
        tuned.update(learning_rate=0.1, ent_coef=0.4 * signal)
    else:
        tuned.update(learning_rate=min(0.1, 1 / cells), ent_coef=0.06 * signal)
    if settings.options.get("bob") == "plain":
        tuned.update(hidden=[64], learning_rate=0.003)
    if settings.algo == "mappo" and version == 1:
        tuned["critic_inputs"] = "plain"
    return tuned


def _sb3(settings: Settings, version: int) -> tuple[Table, int]:
    config = settings.training_game
    given = settings.options
    learner = LEARNERS[settings.algo]
    cells = config.layout.cells
    turns = len(config.schedule.turns)
    asks = config.question_size > 0
    products = cells * (config.comms_size + asks * 2**config.question_size)
    is_ppo = settings.algo == "ppo"
    crossed = config.qubits or (is_ppo and version > 1 and cells < products <= 1024)
    long_run = is_ppo and version > 2 and (crossed or asks) and given.get("vec") != "supersuit"
    vec = given.get("vec", "native" if config.qubits or long_run else "supersuit")
    bob = given.get("bob", "crossed" if crossed else "plain")
    rate = learner["rate"] / 30 if given.get("imitate") else learner["rate"]
    tuned = learner[vec] | {"vec": vec, "bob": bob, "learning_rate": rate}
    rows_per_game = 1 if vec == "native" else 2
    steps = 573_440
    if config.qubits:
        tuned["ent_coef"] = 0.0
        steps = 2**17 * min(cells, 16) * turns * rows_per_game
    elif settings.algo != "dqn":
        tuned["ent_coef"] = 0.003 if bob == "crossed" else 0.02
        tuned["per_bit"] = bob == "crossed" or config.actions == "bits"
    if long_run:
        tuned["n_epochs"] = 1
        steps = turns * (2**20 if asks else 2**22)
        if not (config.qubits or given.get("imitate")):
            tuned["learning_rate"] = 0.005
    if is_ppo:
        rows, rollout = ((tuned | given)[name] for name in ("rows", "rollout"))
        size = (rows - rows % rows_per_game) * (rollout + -rollout % turns)
        tuned["batch_size"] = max(2, size // 4) if size % 2048 else 2048
    return tuned, steps


def _with_restarts(settings: Settings) -> Table:
    config = settings.training_game
    given = settings.options
    cells = config.layout.cells
    if settings.algo == "seesaw":
        return LEARNERS["seesaw"]["qubits"] if config.qubits else {}
    if settings.algo == "born":
        easy = {"restarts": max(2, min(16, 32 // cells))}
        return easy if config.born.closed_form else LEARNERS["born"]["hard"]
    if settings.algo == "codebook":
        groups = math.ceil(config.comms_size / given.get("group_bits", 8))
        messages = 2 ** math.ceil(config.comms_size / groups)
        restarts = max(1, min(8, 2**12 // (messages * cells)))
        return {"restarts": restarts, "batch_size": max(16, min(1024, 2**22 // cells))}
    tuned = {
        "ent_coef": 0.06 / math.sqrt(cells),
        "restarts": max(1, min(8, 128 // cells)),
        "batch_size": max(16, min(128 * max(cells, 4), 2048, 2**22 // cells)),
        "updates": min(1200, 150 * max(cells, 4)),
    }
    if given.get("imitate"):
        tuned |= LEARNERS["reinforce"]["imitating"]
    elif config.boxes and given.get("prior") == "search" and cells <= 4:
        tuned |= LEARNERS["reinforce"]["searching"]
    return tuned
