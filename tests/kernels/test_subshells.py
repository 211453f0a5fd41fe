"""Subshells, which share a namespace and nothing else."""

import random

import pytest

from frontend import parent


def test_they_are_created_listed_and_deleted(python):
    first, second = python.subshell(), python.subshell()
    assert python.ask("list_subshell", on="control")["subshell_id"] == [first, second]
    assert python.ask("delete_subshell", on="control", subshell_id=first) == {"status": "ok"}
    assert python.ask("list_subshell", on="control")["subshell_id"] == [second]
    assert python.ask("delete_subshell", on="control", subshell_id=first)["ename"] == "SubshellNotFound"
    assert python.run("1", first).reply["ename"] == "SubshellNotFound"


def test_they_run_at_once_with_their_own_counts_and_histories(any_python):
    aside = any_python.subshell()
    any_python.run("import threading; met = threading.Barrier(2)")
    waiting = any_python.begin("met.wait(); 'main'")
    other = any_python.run("met.wait(); 'aside'", aside)
    main = any_python.outcome(waiting)
    assert [(it.result, it.reply["execution_count"]) for it in (main, other)] == [("'main'", 2), ("'aside'", 1)]
    history = any_python.ask("history", subshell=aside, hist_access_type="tail", n=9, raw=True)["history"]
    assert [it[1:] for it in history] == [[1, "met.wait(); 'aside'"]]


def test_concurrent_prompts_get_their_own_answers(python):
    requests = [python.begin(f"input('{n}')", it) for n, it in enumerate([None, python.subshell(), python.subshell()])]
    for prompt in reversed([python.prompt() for _ in requests]):
        python.answer(prompt["content"]["prompt"], prompt)
    assert [python.outcome(it).result for it in requests] == ["'0'", "'1'", "'2'"]


def test_deleting_a_busy_one_interrupts_it_alone(python):
    aside, main = python.subshell(), python.begin("input()")
    prompt = python.prompt()
    busy, queued = (python.begin("import time; print('go'); time.sleep(600)", aside), python.begin("1", aside))
    python.printed(busy, "go")
    python.ask("delete_subshell", on="control", subshell_id=aside)
    assert python.outcome(busy).reply["ename"] == "KeyboardInterrupt"
    assert python.outcome(queued).reply["status"] == "aborted"
    python.answer("still", prompt)
    assert python.outcome(main).result == "'still'"


def test_an_error_aborts_only_its_own_subshell(python):
    waiting, queued = python.begin("input()"), python.begin("2")
    prompt = python.prompt()
    assert python.run("1 / 0", python.subshell()).reply["status"] == "error"
    python.answer("", prompt)
    assert [python.outcome(it).reply["status"] for it in (waiting, queued)] == ["ok", "ok"]


@pytest.mark.parametrize("seed", [1, 2])
def test_random_work_never_crosses(any_python, seed):
    chance, kernel = random.Random(seed), any_python
    kernel.run("import asyncio, sys; sys.setswitchinterval(1e-4)", store_history=False)
    counts = dict.fromkeys([None, *(kernel.subshell() for _ in range(4))], 0)
    for _ in range(4):
        sent = []
        for tag in range(40):
            subshell, lines = chance.choice(list(counts)), chance.randrange(30)
            ending = chance.choice(["{}", "await asyncio.sleep(0.001, {})", "int(input('{}'))", "{} / 0"])
            code = f"for _ in range({lines}): print({tag})\nget_ipython().set_next_input('{tag}')\n"
            counts[subshell] += 1
            request = kernel.begin(code + ending.format(tag), subshell, stop_on_error=False)
            sent.append((request, tag, lines, counts[subshell], ending))
        for _ in range(sum("input" in it[-1] for it in sent)):
            prompt = kernel.prompt()
            assert (parent(prompt), int(prompt["content"]["prompt"])) in [it[:2] for it in sent]
            kernel.answer(prompt["content"]["prompt"], prompt)
        for request, tag, lines, count, ending in sent:
            outcome = kernel.outcome(request)
            assert (outcome.text(), outcome.reply["execution_count"]) == (f"{tag}\n" * lines, count)
            assert [it["text"] for it in outcome.reply["payload"]] == [str(tag)]
            assert outcome.reply["ename"] == "ZeroDivisionError" if "/" in ending else outcome.result == str(tag)
        gone = chance.choice(list(counts)[1:])
        kernel.ask("delete_subshell", on="control", subshell_id=gone)
        del counts[gone]
        counts[kernel.subshell()] = 0
