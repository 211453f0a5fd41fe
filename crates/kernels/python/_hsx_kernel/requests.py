"""What IPython answers to each request."""

from __future__ import annotations

import json
from collections.abc import Callable
from typing import Any

from _hsx import outlet

from . import comms, origins, zmqshell
from .origins import Json, Origin


async def answer(origin: Origin) -> Json | None:
    if origin.kind in ("comm_open", "comm_msg", "comm_close"):
        getattr(comms.manager, origin.kind)(None, None, origin.message())
        return None
    content = json.loads(origin.parts[3])
    if origin.cell:
        return await _execute(origin, origin.cell, content)
    return {"status": "ok"} | _QUERIES[origin.kind](zmqshell.shell(), content)


def failure(origin: Origin, error: BaseException) -> Json | None:
    """For what has escaped IPython, as an interrupt may."""
    if not origin.kind.endswith("_request"):
        return None
    content = zmqshell.describe(error)
    if origin.cell:
        origins.publish("error", content)
        content["execution_count"] = origin.cell["count"]
    return {"status": "error"} | content


def conclude(origin: Origin, reply: Json | None) -> None:
    try:
        content = origins.encode(reply) if reply else b""
    except Exception as error:
        return conclude(origin, failure(origin, error))
    released = origins.released[:]
    del origins.released[: len(released)]
    has_failed = bool(reply and reply["status"] == "error")
    outlet.post([b"done", origins.encode([has_failed, released]), content], origin.number)
    if zmqshell.shell().is_leaving:
        origins.say("exit")


async def _execute(origin: Origin, cell: Json, content: Json) -> Json:
    shell, state = zmqshell.shell(), zmqshell.state()
    origin.code, state.failure = content["code"], None
    shell.execution_count = cell["count"] + (not cell["store_history"])
    metadata = json.loads(origin.parts[2])
    result = await shell.run_request(content["code"], cell, metadata.get("cellId"))

    reply: Json = {"status": "ok", "execution_count": cell["count"], "user_expressions": {}}
    error = result.error_before_exec or result.error_in_exec
    if error is None:
        reply["user_expressions"] = shell.user_expressions(content.get("user_expressions") or {})
    elif state.failure:
        reply |= {"status": "error"} | state.failure
    else:
        # IPython has printed it, as it does a group of exceptions or a wrong use of a magic.
        described = zmqshell.describe(error)
        origins.publish("error", described | {"traceback": described["traceback"][-1:]})
        reply |= {"status": "error"} | described
    reply["payload"] = shell.payload_manager.read_payload()
    shell.payload_manager.clear_payload()
    return reply


def _cursor(content: Json) -> int:
    asked, length = content.get("cursor_pos"), len(content["code"])
    return length if asked is None else max(0, min(asked, length))


def _complete(shell: Any, content: Json) -> Json:
    from IPython.core.completer import provisionalcompleter, rectify_completions

    code, cursor = content["code"], _cursor(content)
    with provisionalcompleter():
        found = list(rectify_completions(code, shell.Completer.completions(code, cursor)))
    typed = [
        {"start": it.start, "end": it.end, "text": it.text, "type": it.type, "signature": it.signature} for it in found
    ]
    return {
        "matches": [it.text for it in found],
        "cursor_start": found[0].start if found else cursor,
        "cursor_end": found[0].end if found else cursor,
        "metadata": {"_jupyter_types_experimental": typed},
    }


def _inspect(shell: Any, content: Json) -> Json:
    from IPython.utils.tokenutil import token_at_cursor

    name, omitted = token_at_cursor(content["code"], _cursor(content)), content.get("omit_sections")
    try:
        data = shell.object_inspect_mime(name, content.get("detail_level", 0), omitted or ())
    except KeyError:
        return {"found": False, "data": {}, "metadata": {}}
    if not shell.enable_html_pager:
        data.pop("text/html", None)
    return {"found": True, "data": data, "metadata": {}}


def _judge(shell: Any, content: Json) -> Json:
    status, indent = shell.input_transformer_manager.check_complete(content["code"])
    return {"status": status} | ({"indent": " " * indent} if status == "incomplete" else {})


def _history(shell: Any, content: Json) -> Json:
    kind, history = content.get("hist_access_type"), shell.history_manager
    form = {"raw": content.get("raw", True), "output": content.get("output", False)}
    if kind == "tail":
        found = history.get_tail(content.get("n") or 10, include_latest=True, **form)
    elif kind == "range":
        span = content.get("session") or 0, content.get("start") or 1, content.get("stop")
        # IPython calls this session 0 here, and by its number elsewhere.
        found = ((it[0] or history.session_number, *it[1:]) for it in history.get_range(*span, **form))
    elif kind == "search":
        limits = {"n": content.get("n"), "unique": content.get("unique", False)}
        found = history.search(content.get("pattern") or "*", **form, **limits)
    else:
        raise ValueError("hist_access_type has to be tail, range or search")
    return {"history": list(found)}


def _comm_info(_: Any, content: Json) -> Json:
    targets = {name: comm.target_name for name, comm in list(comms.manager.comms.items())}
    wanted = content.get("target_name")
    return {"comms": {k: {"target_name": v} for k, v in targets.items() if wanted in (None, v)}}


_QUERIES: dict[str, Callable[[Any, Json], Json]] = {
    "complete_request": _complete,
    "inspect_request": _inspect,
    "is_complete_request": _judge,
    "history_request": _history,
    "comm_info_request": _comm_info,
}
