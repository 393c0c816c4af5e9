"""How grave a finding of `headrace check` is."""

from enum import StrEnum


class Severity(StrEnum):
    """The gravest first. The names are SARIF's levels."""

    ERROR = "error"
    WARNING = "warning"
    NOTE = "note"

    def reaches(self, threshold: "Severity") -> bool:
        order = list(Severity)
        return order.index(self) <= order.index(threshold)
