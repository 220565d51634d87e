"""The learners' defaults at the time of format 2, and what their options meant until format 4.

This is a record of what was, so it never follows a change to a learner.
"""

import math
import tomllib
from pathlib import Path

from qsb_baselines.learners.options import applied
from qsb_baselines.runs.job import Settings, Table

# The defaults that did not depend on the game are data.
LEARNERS = tomllib.loads(Path(__file__).with_suffix(".toml").read_text())


def declared(result: Table) -> Table:
    """The division, "given" and "tries" of a run that did not store them."""
    options = result["options"]
    asked = result["settings"]
    given = {f"prior: {result['prior']}": f"built in: {result['prior']}"} if result["prior"] else {}
    division = result["division"] or "unstated"
    if learner := LEARNERS.get(result["algo"]):
        known = options | {
            "shared": bool(asked["boxes"] or asked.get("pairs")),
            "chose_bob": "bob" in asked.get("options", {}),
        }
        given |= applied(learner.get("given", []), known)
        division = applied(learner["division"], known)["division"]
    if teacher := options.get("imitate"):
        given[f"teacher: {teacher}"] = f"teacher: {teacher}"
        division = "wired" if learner else division
    tries = options.get("restarts")
    return {"division": division, "given": given, "tries": tries if isinstance(tries, int) else 1}


def earlier_defaults(settings: Settings, version: int) -> tuple[Table, int | None]:
    """The options and the steps that a version of a built-in learner gave to these settings."""
    config = settings.training_game
    given = settings.options
    cells = config.cells
    asks = config.question_size > 0
    products = cells * (config.comms_size + asks * 2**config.question_size)
    facts = {
        "version": version,
        "boxes": bool(config.boxes),
        "qubits": bool(config.qubits),
        "hard": bool(config.qubits) and not config.born.closed_form,
        "tiny": cells <= 4,
        "asks": asks,
        "products": version > 1 and cells < products <= 1024,
        "teacher": bool(given.get("imitate")),
        "bits": config.actions == "bits",
    }
    learner = LEARNERS[settings.algo]
    tuned = applied(learner.get("rules", []), given | facts)
    games = tuned.pop("games", None)
    options = learner["options"] | _formulas(settings) | tuned | given
    steps = games  # Without it, the length follows from the options.
    if "vec" in options:
        turns = len(config.turns)
        rows_per_game = 1 if options["vec"] == "native" else 2
        if config.qubits and not games:
            games = 2**17 * min(cells, 16)
        steps = games * turns * rows_per_game if games else 573_440
        if settings.algo == "ppo":
            rows, rollout = options["rows"], options["rollout"]
            size = (rows - rows % rows_per_game) * (rollout + -rollout % turns)
            options.setdefault("batch_size", max(2, size // 4) if size % 2048 else 2048)
    return options, settings.steps or steps


def _formulas(settings: Settings) -> Table:
    """The defaults that were formulas in the size of the game."""
    config = settings.training_game
    cells = config.cells
    bits = config.comms_size
    signal = abs(1 - 2 * config.channel_noise) * math.sqrt(bits / cells)
    symbols: Table = {"symbol_bits": max(size for size in range(1, 5) if bits % size == 0)}
    match settings.algo:
        case "ippo" | "mappo":
            bonus = signal * (0.4 if config.question_size else 0.06)
            return symbols | {"learning_rate": min(0.1, 1 / cells), "ent_coef": bonus}
        case "gumbel":
            bonus = 1.6 * signal * math.sqrt(bits / cells) + abs(1 - 2 * config.enemy_probability)
            return symbols | {"learning_rate": min(0.1, 0.3 / math.sqrt(cells)), "ent_coef": bonus}
        case "dru":
            return {"ent_coef": 0.6 * signal * min(1, 4 / math.sqrt(cells))}
        case "born":
            return {"restarts": max(2, min(16, 32 // cells))}
        case "codebook":
            groups = math.ceil(bits / settings.options.get("group_bits", 8))
            restarts = max(1, min(8, 2**12 // (2 ** math.ceil(bits / groups) * cells)))
            return {"restarts": restarts, "batch_size": max(16, min(1024, 2**22 // cells))}
        case "reinforce":
            return {
                "ent_coef": 0.06 / math.sqrt(cells),
                "restarts": max(1, min(8, 128 // cells)),
                "batch_size": max(16, min(128 * max(cells, 4), 2048, 2**22 // cells)),
                "updates": min(1200, 150 * max(cells, 4)),
            }
    return {}
