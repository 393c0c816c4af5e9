"""The job parameters in a form, as `parameter_fields` in `parts.html` sends them."""

from collections.abc import Mapping

from pydantic import Field

from headrace.api.reading import Body
from headrace.model.errors import InvalidParameterError


class Parameters(Body):
    job_parameters: dict[str, str] = Field(default_factory=dict)
    more: str = ""
    """Lines of `name=value`."""

    def overrides(self, shown: Mapping[str, str]) -> dict[str, str]:
        """A field that still holds what it was shown with overrides nothing. A browser changes its line breaks."""
        untouched = {name: value.replace("\r\n", "\n").replace("\r", "\n") for name, value in shown.items()}
        given = {name: value for name, value in self.job_parameters.items() if value != untouched.get(name)}
        for line in filter(str.strip, self.more.split("\n")):
            name, equals, value = line.partition("=")
            if not equals or not name.strip():
                raise InvalidParameterError(f"Write each parameter as name=value, not as '{line[:100]}'.")
            given[name.strip()] = value.strip()
        return given
