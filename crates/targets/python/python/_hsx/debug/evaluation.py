"""Running code in a frame, or only looking there."""

from __future__ import annotations

import ast
import sys
import traceback
from collections.abc import Mapping
from types import CodeType, FrameType

from .. import Refusal
from . import values

_NAME = "<evaluation>"
_ACTIONS = (ast.Call, ast.NamedExpr, ast.Await, ast.Yield, ast.YieldFrom)
NOTHING = object()
"""What statements give."""


def describe(error: BaseException) -> str:
    if isinstance(error, SyntaxError):
        return f"{type(error).__name__}: {error.msg}"
    return traceback.format_exception_only(type(error), error)[0].strip()


def _parse(text: str, mode: str) -> ast.AST:
    try:
        return ast.parse(text.strip(), _NAME, mode)
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        raise Refusal("bad_expression", describe(error)) from None


class Formula:
    """An expression that is compiled once."""

    def __init__(self, text: str) -> None:
        try:
            self.compiled = compile(text.strip(), _NAME, "eval")
        except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
            raise Refusal("bad_expression", describe(error)) from None
        # A comprehension sees only globals.
        self.is_nested = any(isinstance(it, CodeType) for it in self.compiled.co_consts)

    def value(self, frame: FrameType, extra: Mapping[str, object] | None = None) -> object:
        if self.is_nested or extra:
            return eval(self.compiled, {**frame.f_globals, **frame.f_locals, **(extra or {})})
        return eval(self.compiled, frame.f_globals, frame.f_locals)

    def text(self, frame: FrameType, form: str) -> str:
        try:
            value = self.value(frame)
        except Exception as error:
            return f"<{describe(error)}>"
        return value if type(value) is str else values.show(value, form, is_asked_for=True)


def look(frame: FrameType, text: str) -> object:
    """Not for a thread that is inside the tracer, where Python calls no profiler."""
    refusal = Refusal("bad_expression", "that would call the program's code, or change it")

    def forbid(called: FrameType, event: str, argument: object) -> None:
        if event == "call" and called.f_code.co_filename != _NAME:
            raise refusal

    if any(isinstance(node, _ACTIONS) for node in ast.walk(_parse(text, "eval"))):
        raise refusal
    compiled, names = Formula(text).compiled, {**frame.f_globals, **frame.f_locals}
    sys.setprofile(forbid)
    try:
        return eval(compiled, names)
    except Refusal:
        raise
    except Exception as error:
        sys.setprofile(None)
        raise Refusal("bad_expression", describe(error)) from None
    finally:
        sys.setprofile(None)


def run(frame: FrameType, text: str) -> object:
    """Statements too. If the last is an expression, it gives that one's value."""
    tree = _parse(text, "exec")
    assert isinstance(tree, ast.Module)
    last = tree.body.pop() if tree.body and isinstance(tree.body[-1], ast.Expr) else None
    own = frame.f_locals
    names = own if own is frame.f_globals else {**frame.f_globals, **own}
    before = {} if names is own else dict(names)
    try:
        exec(compile(tree, _NAME, "exec"), names)
        if not isinstance(last, ast.Expr):
            return NOTHING
        return eval(compile(ast.Expression(last.value), _NAME, "eval"), names)
    except BaseException as error:
        raise Refusal("bad_expression", describe(error)) from None
    finally:
        if names is not own:
            _store(frame, {k: v for k, v in names.items() if before.get(k, NOTHING) is not v})
            _delete(frame, before.keys() - names.keys())


def _store(frame: FrameType, changed: dict[str, object]) -> None:
    from .tracer import save_locals

    own, running = frame.f_locals, frame.f_code
    declared = (*own, *running.co_varnames, *running.co_cellvars)
    for name, value in changed.items():
        is_global = name in frame.f_globals and name not in declared
        (frame.f_globals if is_global else own)[name] = value
    if changed:
        save_locals(frame)


def _delete(frame: FrameType, names: set[str]) -> None:
    for name in names:
        if name in frame.f_locals:
            raise Refusal("bad_expression", f"the local variable '{name}' cannot be deleted")
        del frame.f_globals[name]
