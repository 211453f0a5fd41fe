"""The calls for JupyterLab's variable and source lists, which need no stop."""

from __future__ import annotations

import json
import keyword
import sys
from types import ModuleType

from _hsx import Refusal
from _hsx.debug import code, values
from _hsx.debug.values import Scope, Variable

from . import zmqshell
from .origins import Json, encode

_MISSING = object()
_shelf = values.Shelf()
_first_key = 0


def _is_hidden(name: str, value: object) -> bool:
    is_history = name.startswith("_") and name.strip("_i0123456789") == ""
    return is_history or zmqshell.shell().user_ns_hidden.get(name, _MISSING) is value


code.own_files = zmqshell.cell_files
code.translate = zmqshell.shell().transform_cell
values.is_hidden = _is_hidden


def attach() -> None:
    from _hsx.debug import stops

    stops.attach()


def detach() -> None:
    from _hsx.debug import stops

    stops.detach()
    _clear_shelf()


def _clear_shelf() -> None:
    global _shelf, _first_key
    _shelf, _first_key = values.Shelf(), _first_key + len(_shelf.values)


def variables(parent: int | None, start: int, count: int) -> list[Variable]:
    if parent is None:
        _clear_shelf()
        _shelf.values.append(Scope(lambda: values.named(zmqshell.shell().user_ns)))
    elif not 0 <= parent - _first_key < len(_shelf.values):
        raise Refusal("stale_handle", "the variables have been listed again since")
    listed = _shelf.children(1, 0 if parent is None else parent - _first_key, start, count, "natural")
    for variable in listed:
        if "children" in variable:
            variable["children"]["handle"][1] += _first_key
    return listed


def _value(name: str, frame: list[int] | None) -> object:
    try:
        if frame is None:
            return eval(name, zmqshell.shell().user_ns)
        from _hsx.debug import evaluation, inspection

        return evaluation.Formula(name).value(inspection.frame_at(*frame))
    except (NameError, AttributeError, LookupError, SyntaxError) as error:
        raise Refusal("not_found", f"{type(error).__name__}: {error}") from None


def render(name: str, frame: list[int] | None) -> object:
    data, metadata = zmqshell.shell().display_formatter.format(_value(name, frame))
    return json.loads(encode({"data": data, "metadata": metadata}))


def copy_to_globals(name: str, to: str, frame: list[int]) -> Json:
    if not to.isidentifier() or keyword.iskeyword(to):
        raise Refusal("invalid_argument", f"'{to}' cannot name a variable")
    value = zmqshell.shell().user_ns[to] = _value(name, frame)
    return {"value": values.show(value, "natural"), "type": type(value).__name__, "variablesReference": 0}


def modules() -> list[Json]:
    loaded = [(name, it) for name, it in list(sys.modules.items()) if type(it) is ModuleType]
    paths = {name: str(vars(module).get("__file__")) for name, module in loaded}
    files = [(name, path) for name, path in sorted(paths.items()) if path.endswith(".py") and "/debugpy/" not in path]
    return [{"id": index, "name": name, "path": path} for index, (name, path) in enumerate(files)]
