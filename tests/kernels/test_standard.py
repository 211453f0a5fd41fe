"""Jupyter's own tests for kernels, and the example notebooks under nbclient."""

import jupyter_kernel_test
import nbformat
import pytest
from nbclient import NotebookClient

from frontend import REPOSITORY


def without(*names):
    """Leaves out the tests of what a language does not have, which would be skipped."""
    return type("Applicable", (jupyter_kernel_test.KernelTests,), dict.fromkeys(names) | {"__test__": False})


class TestPython(without()):
    __test__ = True
    kernel_name = "hsx-python"
    language_name = "python"
    file_extension = ".py"
    code_hello_world = "print('hello, world')"
    code_stderr = "import sys; print('oops', file=sys.stderr)"
    completion_samples = ({"text": "zi", "matches": {"zip"}},)
    complete_code_samples = ("1", "def f():\n    pass\n\n")
    incomplete_code_samples = ("print('''a", "def f(x):\n  x * 2")
    invalid_code_samples = ("import = 7q",)
    code_page_something = "zip?"
    code_generate_error = "raise ValueError('no')"
    code_execute_result = ({"code": "1 + 2 + 3", "result": "6"},)
    code_display_data = ({"code": "from IPython.display import HTML; display(HTML('<b>a</b>'))", "mime": "text/html"},)
    code_history_pattern = "1 + 2*"
    supported_history_operations = ("tail", "range", "search")
    code_inspect_sample = "zip"
    code_clear_output = "from IPython.display import clear_output; clear_output()"


class TestLua(without("test_pager")):
    __test__ = True
    kernel_name = "hsx-lua"
    language_name = "lua"
    file_extension = ".lua"
    code_hello_world = "print('hello, world')"
    code_stderr = "io.stderr:write('oops');"
    completion_samples = ({"text": "ipa", "matches": {"ipairs"}},)
    complete_code_samples = ("1", "x = 1", "for i = 1, 2 do end")
    incomplete_code_samples = ("for i = 1, 2 do", "x = [[a", "1 +")
    invalid_code_samples = ("x = = 1",)
    code_generate_error = "error('no')"
    code_execute_result = ({"code": "1 + 2 + 3", "result": "6"},)
    code_display_data = ({"code": "display.html('<b>a</b>')", "mime": "text/html"},)
    code_history_pattern = "1 + 2*"
    supported_history_operations = ("tail", "range", "search")
    code_inspect_sample = "ipairs"
    code_clear_output = "display.clear()"


HELLO = '.data\ntext: .asciz "hello, world"\n.text\nLDI32 R1, text\nLDI R2, 12\nSVC 0x101\nRET'


class TestMachine(without("test_pager", "test_execute_stderr", "test_clear_output")):
    __test__ = True
    kernel_name = "hsx-machine"
    language_name = "mvasm"
    file_extension = ".mvasm"
    code_hello_world = HELLO
    completion_samples = ({"text": "mailb", "matches": {"mailboxes"}},)
    complete_code_samples = ("ps", "LDI R0, 1\nRET\n")
    incomplete_code_samples = ("LDI R0, 1", "print \\")
    code_generate_error = "frobnicate"
    code_execute_result = ({"code": "solo off", "result": "All tasks take their turns."},)
    code_display_data = ({"code": "solo off\nsolo off", "mime": "text/plain"},)
    code_history_pattern = "solo o?f"
    supported_history_operations = ("tail", "range", "search")
    code_inspect_sample = "continue"


@pytest.mark.parametrize(
    ("name", "shown"), [("python", ["image/png", "widget-view"]), ("lua", ["text/html"]), ("machine", ["<table"])]
)
def test_an_example_runs(name, shown, tmp_path):
    notebook = nbformat.read(REPOSITORY / f"examples/notebooks/{name}.ipynb", as_version=4)
    NotebookClient(notebook, timeout=60, resources={"metadata": {"path": tmp_path}}).execute()
    nbformat.validate(notebook)
    outputs = str([cell.get("outputs") for cell in notebook.cells])
    assert notebook.metadata.kernelspec.name == f"hsx-{name}"
    assert all(part in outputs for part in shown) and "'stderr'" not in outputs
