"""A hash of the code that a user's learner runs, so that runs of two sources are never pooled.

That is its module, and each module of the user's own that it imports, however indirectly. A script
or a notebook also holds the call that is edited to resume. So of that, only the function counts,
with the functions, classes and constants that it names. Installed libraries do not count.
"""

import ast
import contextlib
import dis
import hashlib
import importlib.util
import inspect
import re
import sys
import textwrap
from collections.abc import Iterator, Mapping
from dataclasses import is_dataclass
from functools import partial
from pathlib import Path, PurePath
from types import CodeType, ModuleType, SimpleNamespace
from typing import Any

from qsb_pettingzoo.support.checks import BadValueError

_NOT_THE_USERS = {"__main__", "qsb_pettingzoo", "qsb_baselines", *sys.stdlib_module_names}

# A run may change its own variables, as by adding to a log. This maps the text after a run to the
# text before it, since that change is no edit.
_BEFORE_A_RUN: dict[str, str] = {}


class Source:
    """What a function runs, as it stands when this is made.

    Attributes:
        function: The learner, without any decorators.
        hash: Of all of it, but for any label; None if no source can be found.
    """

    def __init__(self, function: Any) -> None:
        self.function = function
        self._texts = _texts(function)
        whole = "".join(self._texts.values())
        self.hash = hashlib.sha256(whole.encode()).hexdigest() if whole else None

    @contextlib.contextmanager
    def running(self) -> Iterator[None]:
        """Run the function in this block; ValueError if this process has loaded other code."""
        before = _texts(self.function)
        for name in before.keys() & self._texts.keys() & sys.modules.keys() - {"__main__"}:
            if before[name] != self._texts[name]:  # A worker imports each module anew.
                raise BadValueError(
                    f"{name} has changed since it was imported, so a worker would run other code; "
                    "reload it, or start Python again"
                )
        try:
            yield
        finally:
            for name, text in _texts(self.function).items():
                _BEFORE_A_RUN[text] = before.get(name, text)


def _texts(function: Any) -> dict[str, str]:
    """By module, the text that stands for its part of a function's source."""
    package = function.__module__.partition(".")[0]
    texts = {}
    pending = [function.__module__]
    for name in pending:
        if name in texts:
            continue
        text, imports = _of_script(function) if name == "__main__" else _of_module(name)
        texts[name] = _BEFORE_A_RUN.get(text, text)
        pending += [each for each in imports if _is_users(each.partition(".")[0], package)]
    return texts


def _is_users(top: str, package: str) -> bool:
    """Whether a top-level module is the learner's own package, or is not installed."""
    if top in _NOT_THE_USERS or top == package:
        return top not in _NOT_THE_USERS
    file = _file_of(top)
    return file is not None and not {"site-packages", "dist-packages"} & {*file.parts}


def _file_of(name: str) -> Path | None:
    """Where a module lies, which need not have been imported yet."""
    with contextlib.suppress(ImportError, ValueError, AttributeError, StopIteration):
        spec: Any = importlib.util.find_spec(name)
        return Path(spec.origin or next(iter(spec.submodule_search_locations)))
    return None


def _of_module(name: str) -> tuple[str, list[str]]:
    """A module's file with whatever differs from it in memory, and the names that it imports."""
    file = _file_of(name)
    if file is None or file.suffix != ".py" or not file.is_file():
        return "", []
    text = importlib.util.decode_source(file.read_bytes())
    try:
        tree = ast.parse(text)
    except SyntaxError:  # It is being edited, and what runs is what was loaded before.
        tree = ast.parse("")
    package = name if file.stem == "__init__" else name.rpartition(".")[0]
    loaded = _unlike_its_file(sys.modules[name], tree) if name in sys.modules else []
    return _unlabelled(text) + "".join(loaded), list(_imports(tree, package))


def _unlike_its_file(module: ModuleType, tree: ast.Module) -> Iterator[str]:
    """The functions and constants that are not as the file now has them."""
    written = {*map(_spelled, _nested(compile(tree, "", "exec", dont_inherit=True)))}
    for value in list(vars(module).values()):
        for code in _codes(value):
            if code.co_filename == module.__file__ and _spelled(code) not in written:
                yield _spelled(code)
    for node in tree.body:
        if not isinstance(node, ast.Assign | ast.AnnAssign) or node.value is None:
            continue
        if not any(isinstance(part, ast.Name | ast.Lambda) for part in ast.walk(node.value)):
            constants: dict[str, Any] = {}
            with contextlib.suppress(NameError):  # It sets an attribute, such as a label.
                exec(ast.unparse(node), {}, constants)
            for key, value in constants.items():
                if key[:2] != "__" and _constant(vars(module).get(key)) != _constant(value):
                    yield f"{key} = {_constant(vars(module).get(key))}"


def _of_script(function: Any) -> tuple[str, list[str]]:
    """The text of a function and of what it names in its script, and the modules that it uses."""
    texts: list[str] = []
    imports: list[str] = []
    pending = [function]
    for part in pending:
        with contextlib.suppress(OSError, TypeError, SyntaxError):
            text = inspect.getsource(part)
            texts.append(_unlabelled(text))
            imports += _imports(ast.parse(textwrap.dedent(text)), "")
        for value in _named(part, function.__globals__):
            value = value.func if isinstance(value, partial) else value
            if (constant := _constant(value)) is not None:
                texts.append(constant)
            elif inspect.ismodule(value):
                imports.append(value.__name__)
            elif (home := getattr(value, "__module__", None)) != "__main__":
                imports += [home] if home else []
            elif (named := value if _codes(value) else type(value)) not in pending:
                pending.append(named)
    return "".join(texts), imports


def _named(part: Any, variables: Mapping[str, Any]) -> list[Any]:
    """The values of the globals that some code reads. Of `args.lr`, that is `lr` alone."""
    values: list[Any] = list(getattr(part, "__bases__", ()))
    for code in (inner for outer in _codes(part) for inner in _nested(outer)):
        is_open = False
        for step in dis.get_instructions(code):
            if step.opname == "LOAD_GLOBAL" and step.argval in variables:
                values.append(variables[step.argval])
                is_open = _is_record(values[-1])
            elif is_open and step.opname == "LOAD_ATTR" and step.argval in vars(values[-1]):
                values[-1] = vars(values[-1])[step.argval]
                is_open = _is_record(values[-1])
            else:
                is_open = False
    return values + list(getattr(part, "__defaults__", None) or ())


def _constant(value: Any) -> str | None:
    """Plain data as text that is the same in every process; None for code and other objects."""
    if isinstance(value, bool | int | float | str | bytes | PurePath | None):
        return repr(value)
    if hasattr(type(value), "tolist"):
        return repr(value.tolist())
    if isinstance(value, set | frozenset):
        return repr(sorted(map(repr, value)))
    if _is_record(value) or isinstance(value, Mapping):
        value = list((value if isinstance(value, Mapping) else vars(value)).items())
    return repr(list(map(_constant, value))) if isinstance(value, list | tuple) else None


def _is_record(value: Any) -> bool:
    """Whether an object only holds settings, as the parsed flags of a script do."""
    is_namespace = isinstance(value, SimpleNamespace) or type(value).__name__ == "Namespace"
    return is_namespace or (is_dataclass(type(value)) and hasattr(value, "__dict__"))


def _codes(value: Any) -> list[CodeType]:
    """The code of a function, under any decorators, or that of a class's methods."""
    members = vars(value).values() if isinstance(value, type) else [value]
    functions = (inspect.unwrap(member) for member in members if callable(member))
    return [function.__code__ for function in functions if inspect.isfunction(function)]


def _nested(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _nested(constant)


def _spelled(code: CodeType) -> str:
    """What some code does, wherever in its file it stands."""
    return repr([(c.co_code, c.co_names, _constant(c.co_consts)) for c in _nested(code)])


def _imports(tree: ast.Module, package: str) -> Iterator[str]:
    """The full names of what some source imports anywhere. Some may be no modules."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and (package or not node.level):
            name = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
            yield from (name, *(f"{name}.{alias.name}" for alias in node.names))


def _unlabelled(text: str) -> str:
    text = re.sub(r"""(?s)(@[\w.]*learner\([^)]*?label=)(["']).*?\2""", r"\1", text)
    return re.sub(r"(?m)^\w+\.label = .*\n?", "", text)
