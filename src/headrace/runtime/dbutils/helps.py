"""`help()`, which every part of `dbutils` has."""

import inspect


class Helpful:
    def help(self, method_name: str | None = None) -> None:
        names = [method_name] if method_name else [name for name in dir(self) if not name.startswith("_")]
        for name in names:
            member = inspect.getattr_static(self, name)
            if inspect.isfunction(member):
                print(f"{name}{inspect.signature(getattr(self, name))}")
            elif isinstance(member, Helpful):
                print(name)
