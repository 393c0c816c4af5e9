"""`dbutils.widgets`: a parameter of the run always wins over a declared default."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager

from headrace.runtime.dbutils.helps import Helpful


class InputWidgetNotDefined(Exception):  # noqa: N818 - user code looks for this word.
    def __init__(self, name: str) -> None:
        super().__init__(f"InputWidgetNotDefined: No input widget named {name} is defined")


class Widgets(Helpful):
    def __init__(self, passed: Mapping[str, str], defaults: Mapping[str, str] | None = None) -> None:
        self._passed = dict(passed)
        self.defaults = dict(defaults or {})

    def text(self, name: str, defaultValue: str, label: str | None = None) -> None:
        self.defaults[name] = str(defaultValue)

    def combobox(self, name: str, defaultValue: str, choices: Iterable[str], label: str | None = None) -> None:
        self.text(name, defaultValue)

    def dropdown(self, name: str, defaultValue: str, choices: Iterable[str], label: str | None = None) -> None:
        if str(defaultValue) not in map(str, choices):
            raise ValueError(f"The default value {defaultValue!r} of widget {name} is not among its choices.")
        self.text(name, defaultValue)

    multiselect = dropdown

    def get(self, name: str) -> str:
        values = self.getAll()
        if name not in values:
            raise InputWidgetNotDefined(name)
        return values[name]

    def getArgument(self, name: str, defaultValue: str | None = None) -> str:
        return self.get(name) if defaultValue is None else self.getAll().get(name, defaultValue)

    def getAll(self) -> dict[str, str]:
        return self.defaults | self._passed

    def remove(self, name: str) -> None:
        self.get(name)
        self.defaults.pop(name, None)

    def removeAll(self) -> None:
        self.defaults.clear()

    @contextmanager
    def passing(self, values: Mapping[str, str]) -> Iterator[None]:
        """For the `$name="value"` arguments of a `%run`."""
        before, self._passed = self._passed, {**self._passed, **values}
        try:
            yield
        finally:
            self._passed = before
