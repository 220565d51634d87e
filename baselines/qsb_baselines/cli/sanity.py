"""`qsb-baselines sanity`."""

import time
from dataclasses import dataclass
from typing import Any

from qsb_pettingzoo.sanity.catalogue import FACTORIES, env_creator
from qsb_pettingzoo.support.checks import BadValueError, check_int
from qsb_pettingzoo.support.terminal import print_json, print_table, progress_bar

PASS_SCORE = 0.9


@dataclass(frozen=True, kw_only=True)
class SanityCommand:
    """Train on the sanity probes, and show which pass.

    A probe passes with a score of 0.9 or more. The exit status is 0 if all pass, and 1 if not.
    """

    probes: tuple[str, ...] = tuple(FACTORIES)
    """The probes to run, separated by spaces."""
    seed: int = 0
    """Decides the networks, the games and the sampled actions."""
    steps: int | None = None
    """Give up on a probe at the first update after this many steps, in place of its own limit."""
    json: bool = False
    """Print only JSON."""

    def run(self) -> int:
        """Train, print the results, and return the exit status."""
        if not self.probes:
            raise BadValueError(f"probes must list one or more of {', '.join(FACTORIES)}")
        for name in self.probes:
            env_creator(name)
        check_int("seed", self.seed, 0)
        if self.steps is not None:
            check_int("steps", self.steps, 1)
        results = {name: self._train(name) for name in dict.fromkeys(self.probes)}
        passed = all(result["passed"] for result in results.values())
        if self.json:
            print_json(
                {"passed": passed, "pass_score": PASS_SCORE, "seed": self.seed, "probes": results}
            )
        else:
            print_table(
                f"Sanity suite, seed {self.seed}: a score of {PASS_SCORE} passes",
                ["probe", "result", "score", "steps", "seconds"],
                [_row(name, **result) for name, result in results.items()],
            )
        return 0 if passed else 1

    def _train(self, name: str) -> dict[str, Any]:
        from qsb_baselines.sanity import learn

        start = time.perf_counter()
        with progress_bar(name, 1) as bar:
            score, steps = learn(name, self.seed, self.steps, lambda done: bar.update(done - bar.n))
            bar.update(1 - bar.n)
        seconds = time.perf_counter() - start
        return {"passed": score >= PASS_SCORE, "score": score, "steps": steps, "seconds": seconds}


def _row(name: str, passed: bool, score: float, steps: int, seconds: float) -> list[str]:
    return [name, "pass" if passed else "FAIL", f"{score:.3f}", f"{steps:,}", f"{seconds:.1f}"]
