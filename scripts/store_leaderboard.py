"""Store the runs of `qsb-baselines benchmark` folders as the leaderboard that ships.

Usage: python scripts/store_leaderboard.py DIR [DIR ...]

A learner's earlier rows are replaced, and the other learners' stay.
"""

import sys
from pathlib import Path

import pandas as pd

import qsb_baselines
from qsb_baselines.experiments.leaderboard import STORED, run_row, stored_runs
from qsb_baselines.experiments.runs import collect
from qsb_baselines.learners import built_in
from qsb_baselines.training.record import with_declarations
from qsb_pettingzoo import tasks
from qsb_pettingzoo.support.files import write_file

if __name__ == "__main__":
    names = {task.config: name for name, task in tasks().items()}
    runs = [run for folder in sys.argv[1:] for run in collect(Path(folder)).runs.values()]
    runs = [with_declarations(run, built_in(run.job.algo)) for run in runs]
    new = pd.DataFrame(run_row(run, run.job.algo, names[run.job.training_game()]) for run in runs)
    old = stored_runs().drop(columns=["stored", "complete"])
    rows = pd.concat([old[~old["learner"].isin(new["learner"])], new])
    write_file(Path(qsb_baselines.__file__).with_name(STORED), rows.to_csv(index=False))
