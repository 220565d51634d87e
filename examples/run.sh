#!/usr/bin/env bash
# Train each library's example in an environment of its own, and check its exact win rate.
# Usage: [SEED=0] [PYTHON=python3] bash examples/run.sh [LIBRARY ...]
set -euo pipefail
cd "$(dirname "$0")/.."
export OMP_NUM_THREADS=${OMP_NUM_THREADS:-1}

TARGET=0.68 # on 2 × 2 the optimum is 0.6875; the next best score is 0.671875
LIBRARIES=(sb3 torchrl tianshou rllib benchmarl jaxmarl rejax qiskit)

# Make .venv-LIBRARY, or bring it up to date if a requirement has changed.
prepare() {
    local venv=.venv-$1 common=examples/requirements/common.txt own=examples/requirements/$1.txt
    local project=. wanted
    [[ $1 == rllib ]] && project='.[baselines]' # so that it can also run sweeps on Ray
    [[ $1 == benchmarl ]] && project='.[baselines]' # to time our IPPO beside its own
    [[ $1 == qiskit ]] && project='.[baselines,qiskit]'
    [[ $1 == jaxmarl ]] && project='.[jaxmarl]' && common=/dev/null # it needs no torch
    [[ $1 == rejax ]] && project='.[jax]' && common=/dev/null
    wanted=$(cat pyproject.toml "$common" "$own" | cksum)
    [[ -f $venv/installed && $(<"$venv/installed") == "$wanted" ]] && return
    [[ -x $venv/bin/python ]] || "${PYTHON:-python3}" -m venv "$venv"
    "$venv/bin/python" -m pip install --quiet -r "$common" -r "$own" -e "$project"
    [[ $1 == benchmarl ]] && "$venv/bin/python" -m pip install --quiet --no-deps benchmarl==1.5.2
    echo "$wanted" >"$venv/installed"
}

# Run the example; fail if it fails, or if it prints no exact win rate that reaches the target.
check() {
    local command=(".venv-$1/bin/python" examples/"$1"_*.py "${SEED:-0}")
    local target=$TARGET
    [[ $1 == sb3 ]] && target=0.59 # it plays the default game, whose optimum is 0.5982
    [[ $1 == rllib ]] && command=(bash examples/on_loopback.sh "${command[@]}")
    "${command[@]}" | awk -v target=$target '
        { print }
        /^exact win rate: / { reached = $4 + 0 >= target }
        END { exit !reached }'
}

(($#)) || set -- "${LIBRARIES[@]}"
for library; do
    if [[ " ${LIBRARIES[*]} " != *" $library "* ]]; then
        echo "run.sh: library must be one of ${LIBRARIES[*]}; got '$library'" >&2
        exit 2
    fi
done

failed=()
for library; do
    echo "== $library"
    prepare "$library"
    if [[ $library == qiskit ]]; then # it trains nothing itself, but runs our circuits
        .venv-qiskit/bin/python -m pytest -q -s tests/protocols/test_qiskit.py
        continue
    elif [[ $library == rejax ]]; then # it is the yardstick for our own JAX example
        taskset --cpu-list 0 .venv-rejax/bin/python benchmarks/beside_rejax.py
        continue
    fi
    check "$library" || failed+=("$library")
    if [[ $library == torchrl ]]; then
        .venv-torchrl/bin/python examples/gym_views_in_torchrl.py "${SEED:-0}"
    elif [[ $library == benchmarl ]]; then
        .venv-benchmarl/bin/python benchmarks/bench_ippo.py
    elif [[ $library == jaxmarl ]]; then
        .venv-jaxmarl/bin/python -m pytest -q tests/jax_envs/test_jaxmarl.py
        .venv-jaxmarl/bin/python benchmarks/bench_jaxmarl.py
    elif [[ $library == rllib ]]; then
        bash examples/on_loopback.sh .venv-rllib/bin/python -m pytest -q tests/baselines/test_ray.py
    fi
done
if ((${#failed[@]})); then
    echo "run.sh: no exact win rate that reaches the target from: ${failed[*]}" >&2
    exit 1
fi
