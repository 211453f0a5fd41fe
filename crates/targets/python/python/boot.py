"""Given to `python -c`. It takes the other modules from hsx, and runs one of them."""


def _boot() -> None:
    import os
    import sys

    # The program's own files must not stand in for the standard library.
    del sys.path[: sys.path[:1] == [""]]
    if sys.version_info < (3, 9):  # noqa: UP036
        sys.exit("hsx needs Python 3.9 or later, and this is " + sys.version.split()[0])
    os.write(0, sys.version.split()[0].encode().ljust(32))

    import json
    from importlib.machinery import ModuleSpec
    from types import ModuleType

    orders = open(os.dup(0), "rb")  # noqa: SIM115
    entry, settings, sources = json.loads(orders.readline())

    class Embedded:
        def find_spec(self, name: str, path: object, target: object = None) -> object:
            is_package = name + ".__init__" in sources
            if is_package or name in sources:
                return ModuleSpec(name, self, is_package=is_package)  # type: ignore[arg-type]
            return None

        def create_module(self, spec: object) -> None:
            return None

        def exec_module(self, module: ModuleType) -> None:
            name = module.__name__
            source = sources.get(name) or sources[name + ".__init__"]
            exec(compile(source, "<hsx " + name + ">", "exec"), vars(module))

    sys.meta_path.append(Embedded())  # type: ignore[arg-type]
    sys.modules["_hsx_boot"] = boot = ModuleType("_hsx_boot")
    vars(boot).update(orders=orders, settings=settings)
    __import__(entry, fromlist=["main"]).main()


_boot()
