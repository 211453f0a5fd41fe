"""Source files: whose they are, their lines with code, and their functions."""

from __future__ import annotations

import ast
import bisect
import difflib
import dis
import functools
import io
import linecache
import os
import sys
import sysconfig
import warnings
from collections.abc import Callable, Iterable, Iterator
from importlib.util import decode_source
from types import CodeType
from typing import Any, NamedTuple

from .. import Refusal
from . import texts

Place = dict[str, Any]

own_files: list[str] = []
"""The script, or the cells that have run."""
translate: Callable[[str], str] = str
"""Makes Python of a file's text."""

_LIBRARIES = tuple({os.path.join(sysconfig.get_path(name), "") for name in ("stdlib", "platstdlib")})


@functools.lru_cache(maxsize=65_536)
def is_machinery(path: str) -> bool:
    """Code that runs the program, and that is neither shown nor stopped in."""
    return any(part in path for part in ("<hsx ", "<frozen ", "/IPython/", "/debugpy/"))


@functools.lru_cache(maxsize=65_536)
def is_users(path: str) -> bool:
    is_library = path.startswith(_LIBRARIES) or "/site-packages/" in path or "/dist-packages/" in path
    return not (path.startswith("<") or is_machinery(path) or is_library) or path in own_files


def place(path: str, line: int | None, function: str | None) -> Place:
    if path.startswith("<"):
        return {"function": function}
    here = os.path.join(os.getcwd(), "") if os.path.exists(".") else "\0"
    return {"file": path.removeprefix(here), "path": path, "line": line, "function": function}


class Function(NamedTuple):
    name: str
    start: int
    body: int
    end: int


class Outline:
    def __init__(self, path: str, text: str) -> None:
        self.functions: list[Function] = []
        self.imports: list[str] = []
        self.guarded: list[range] = []
        """The lines whose exceptions a `try` or a `with` may catch."""
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                tree = ast.parse(translate(text), path)
                whole = compile(tree, path, "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT, True)
        except (SyntaxError, ValueError, RecursionError):
            self.lines = [n for n, line in enumerate(text.split("\n"), 1) if line.strip()]
        else:
            self.lines = sorted(set(_lines_in(whole)))
            self._survey(tree, "")

    def _survey(self, parent: ast.AST, prefix: str) -> None:
        for node in ast.iter_child_nodes(parent):
            inner = prefix
            if isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef)):
                has_docstring = ast.get_docstring(node) is not None and len(node.body) > 1
                end = node.end_lineno or node.lineno
                body = min(self.line_from(node.body[has_docstring].lineno) or end, end)
                self.functions.append(Function(prefix + node.name, node.lineno, body, end))
            if isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)):
                inner += node.name + "."
            elif isinstance(node, ast.Import):
                self.imports += [alias.name for alias in node.names]
            elif isinstance(node, ast.ImportFrom):
                module = node.module or ""
                self.imports += [module, *(f"{module}.{alias.name}" for alias in node.names)]
            elif isinstance(node, (ast.With, ast.AsyncWith)) or getattr(node, "handlers", None):
                block: list[ast.stmt] = getattr(node, "body", [])
                self.guarded.append(range(block[0].lineno, (block[-1].end_lineno or 0) + 1))
            if not isinstance(node, ast.expr):
                self._survey(node, inner)

    def line_from(self, line: int) -> int | None:
        index = bisect.bisect_left(self.lines, line)
        return self.lines[index] if index < len(self.lines) else None

    def function_at(self, line: int) -> str:
        around = [it.name for it in self.functions if it.body <= line <= it.end]
        return around[-1] if around else "<module>"


def _lines_in(compiled: CodeType) -> Iterator[int]:
    yield from (line for _, line in dis.findlinestarts(compiled) if line)
    for constant in compiled.co_consts:
        if isinstance(constant, CodeType):
            yield from _lines_in(constant)


def lines_of(path: str) -> list[str]:
    """A cell's file may have yet to be written."""
    data = texts.of(path)
    if data is None:
        return linecache.getlines(path) if path in own_files else []
    try:
        return io.StringIO(decode_source(data)).readlines()
    except (SyntaxError, UnicodeError) as error:
        raise Refusal("load_failed", f"{path}: {error}") from None


@functools.lru_cache(maxsize=256)
def _outline(path: str, edition: object) -> Outline:
    return Outline(path, "".join(lines_of(path)))


def outline(path: str) -> Outline:
    return _outline(path, texts.kept(path) or (os.path.getmtime(path) if os.path.isfile(path) else 0))


def did_you_mean(typed: str, candidates: Iterable[str]) -> str:
    """The end of a message, if one of them is close."""
    return "".join(f"; did you mean '{it}'?" for it in difflib.get_close_matches(typed, set(candidates), 1, 0.75))


def _loaded() -> Iterator[str]:
    for module in list(sys.modules.values()):
        try:
            path = object.__getattribute__(module, "__dict__").get("__file__")
        except AttributeError:
            # Any object may stand in for a module.
            continue
        if isinstance(path, str) and path.endswith(".py"):
            yield path


def program_files() -> list[str]:
    """The user's own: those that are loaded, and those beside them that they import."""
    found = dict.fromkeys([*own_files, *filter(is_users, _loaded())])
    waiting = list(found)
    while waiting:
        path = waiting.pop()
        for name in outline(path).imports:
            for folder in (os.path.dirname(path), sys.path[0]):
                stem = os.path.abspath(os.path.join(folder, *name.split(".")))
                for file in (stem + ".py", os.path.join(stem, "__init__.py")):
                    if file not in found and is_users(file) and os.path.isfile(file):
                        found[file] = None
                        waiting.append(file)
    return list(found)


def find(file: str) -> str:
    """`file` is a path, or the end of one."""
    if file in own_files:
        return file
    for path in (os.path.abspath(os.path.join(folder, file)) for folder in ("", *sys.path)):
        if os.path.isfile(path) and (path.lower().endswith((".py", ".pyw")) or path in own_files):
            return path
    ending = os.sep + file.lower()
    for path in (*program_files(), *_loaded()):
        if path.lower().endswith(ending):
            return path
    hint = did_you_mean(os.path.basename(file), map(os.path.basename, program_files()))
    raise Refusal("not_found", f"there is no Python file {file}{hint}")


class Site(NamedTuple):
    path: str
    line: int
    function: str
    start: int
    """Of the function, if it counts only at the beginning of a call."""


def sites(location: dict[str, Any]) -> list[Site]:
    if wanted := location.get("line"):
        path = find(wanted["file"])
        line = outline(path).line_from(wanted["line"])
        if not line:
            why = f"{wanted['file']} has no code at or after line {wanted['line']}"
            raise Refusal("not_found", why)
        # A `def` itself runs only once, and mostly has by now.
        if function := next((it for it in outline(path).functions if it.start == line), None):
            return [Site(path, function.body, function.name, function.start)]
        return [Site(path, line, outline(path).function_at(line), 0)]
    if not (name := location.get("symbol")):
        raise Refusal("unsupported", "Python code has no addresses")
    module = sys.modules.get(name.partition(".")[0])
    library = [path for path in [getattr(module, "__file__", None)] if isinstance(path, str) and path.endswith(".py")]
    found = [
        Site(path, function.body, function.name, function.start)
        for path in dict.fromkeys(program_files() + library)
        for function in outline(path).functions
        if f".{_module_of(path)}.{function.name}".endswith("." + name)
    ]
    if not found:
        known = [it.name for path in program_files() for it in outline(path).functions]
        hint = did_you_mean(name, known + [it.rpartition(".")[2] for it in known])
        raise Refusal("not_found", f"there is no function '{name}'{hint}")
    return found


def _module_of(path: str) -> str:
    return path.removesuffix(".py").removesuffix(os.sep + "__init__").replace(os.sep, ".")


# Calls.


def locate(location: dict[str, Any]) -> list[Place]:
    return [place(it.path, it.start or it.line, it.function) for it in sites(location)]


def source(file: str, start: int, count: int) -> dict[str, object]:
    lines = lines_of(find(file))
    return {"lines": [it.rstrip("\n") for it in lines[start : start + count]], "total": len(lines)}


def sources() -> list[Place]:
    return [place(path, None, None) for path in program_files()]


def code_lines(file: str) -> list[int]:
    return outline(find(file)).lines


def symbols(prefix: str) -> list[dict[str, str]]:
    files = program_files()
    kinds = dict.fromkeys(list(vars(sys.modules["__main__"])), "variable")
    kinds |= {it.name: "function" for path in files for it in outline(path).functions}
    kinds |= {os.path.basename(path): "file" for path in files}
    return [{"name": it, "kind": kinds[it]} for it in sorted(kinds) if it.startswith(prefix)]
