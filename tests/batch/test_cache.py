"""Numba's cache may save time, but never stops the work or serves old code."""

import ast
import os
import subprocess
import sys
from pathlib import Path

import pytest

import qsb_pettingzoo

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


def test_an_empty_file_is_written_anew(kernels):
    for suffix in ("nbi", "nbc"):
        for file in kernels.rglob(f"*.{suffix}"):
            file.write_bytes(b"")
        assert [answer(kernels), answer(kernels)] == [["1", "0"], ["1", "1"]], suffix


def test_an_edit_reaches_a_kernel_and_its_callers_even_after_a_failed_write(kernels):
    (kernels / "inner.py").write_text(KERNEL.format("", "inner", 2))
    assert [answer(kernels, FULL_DISK), answer(kernels)] == [["2", "0"], ["2", "0"]]
    for file in kernels.rglob("*.nbi"):
        file.write_bytes(b"")
    assert answer(kernels, FULL_DISK) == ["2", "0"]


def test_a_disabled_compiler_is_named(tmp_path):
    done = run("import qsb_pettingzoo as q; q.batch_env(2)", tmp_path, NUMBA_DISABLE_JIT="1")
    assert done.stderr.splitlines()[-1].startswith("RuntimeError: NUMBA_DISABLE_JIT")


def test_no_kernel_reads_a_name_from_another_folder():
    """The cache would keep the old value of such a name after an edit."""
    package, kernels = Path(qsb_pettingzoo.__file__).parent, 0
    for file in package.rglob("*.py"):
        folder = ".".join(file.parent.relative_to(package.parent).parts)
        nodes = ast.parse(file.read_text(encoding="utf-8")).body
        foreign = {
            alias.asname or alias.name
            for node in nodes
            if isinstance(node, ast.ImportFrom) and node.module.startswith("qsb_")
            if folder not in (node.module, node.module.rpartition(".")[0])
            for alias in node.names
        }
        for node in nodes:
            if any("kernel" in ast.unparse(each) for each in getattr(node, "decorator_list", [])):
                kernels += 1
                read = {getattr(part, "id", None) for line in node.body for part in ast.walk(line)}
                assert not read & foreign, f"{file.name}: {node.name}"
    assert kernels > 20
