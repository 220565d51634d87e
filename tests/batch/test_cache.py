"""Numba's cache may save time, but never stops the work or serves old code."""

import os
import subprocess
import sys

import pytest

pytestmark = pytest.mark.slow

KERNEL = "from qsb_pettingzoo.support.jit import kernel\n{}\n@kernel\ndef {}(): return {}\n"
# Numba's index files fit this limit, and its files of code do not.
FULL_DISK = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (4000, 4000)); "


def run(script, folder, **variables):
    variables |= {"NUMBA_CACHE_DIR": str(folder / "cache"), "PYTHONDONTWRITEBYTECODE": "1"}
    command = [sys.executable, "-c", script]
    return subprocess.run(
        command, cwd=folder, env=os.environ | variables, capture_output=True, text=True
    )


def answer(folder, first=""):
    """What the outer kernel returns, and whether it came from the cache."""
    done = run(
        f"{first}from outer import outer; print(outer(), len(outer.stats.cache_hits))", folder
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.split()


@pytest.fixture
def kernels(tmp_path):
    (tmp_path / "inner.py").write_text(KERNEL.format("", "inner", 1))
    (tmp_path / "outer.py").write_text(KERNEL.format("from inner import inner", "outer", "inner()"))
    assert answer(tmp_path) == ["1", "0"]
    return tmp_path


@pytest.mark.parametrize("suffix", ["nbi", "nbc"])
def test_an_empty_file_is_written_anew(kernels, suffix):
    for file in kernels.rglob(f"*.{suffix}"):
        file.write_bytes(b"")
    assert [answer(kernels), answer(kernels)] == [["1", "0"], ["1", "1"]]


def test_an_edit_reaches_a_kernel_and_its_callers_even_after_a_failed_write(kernels):
    (kernels / "inner.py").write_text(KERNEL.format("", "inner", 2))
    assert [answer(kernels, FULL_DISK), answer(kernels)] == [["2", "0"], ["2", "0"]]
    for file in kernels.rglob("*.nbi"):
        file.write_bytes(b"")
    assert answer(kernels, FULL_DISK) == ["2", "0"]


def test_a_disabled_compiler_is_named(tmp_path):
    done = run("import qsb_pettingzoo as q; q.batch_env(2)", tmp_path, NUMBA_DISABLE_JIT="1")
    assert done.stderr.splitlines()[-1].startswith("RuntimeError: NUMBA_DISABLE_JIT is set")
