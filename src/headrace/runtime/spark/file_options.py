"""Options for files that change the data, and that Sail accepts and ignores."""

from collections.abc import Mapping

from headrace.runtime.context import UnsupportedError

_OFF = ("false",)
_UTF_8 = ("utf-8", "utf8")
_ISO_TIMES = tuple(f"yyyy-MM-dd{gap}HH:mm:ss{fraction}" for gap in (" ", "'T'") for fraction in ("", ".SSS", ".SSSSSS"))

# Each with the values that mean what Sail does anyway.
_BOTH: dict[str, tuple[str, ...]] = {
    "charset": _UTF_8,
    "encoding": _UTF_8,
    "dateFormat": ("yyyy-MM-dd",),
    "emptyValue": (),
    "timeZone": ("utc",),
    "ignoreLeadingWhiteSpace": _OFF,
    "ignoreTrailingWhiteSpace": _OFF,
}
_READ = _BOTH | {
    "timestampFormat": _ISO_TIMES,
    "timestampNTZFormat": _ISO_TIMES,
    "rescuedDataColumn": (),
    "skipRows": ("0",),
    "enforceSchema": ("true",),
    "dropFieldIfAllNull": _OFF,
    "prefersDecimal": _OFF,
    "primitivesAsString": _OFF,
}
_WRITE = _BOTH | {"timestampFormat": (), "timestampNTZFormat": (), "lineSep": ("\n",), "quoteAll": _OFF}


def check(options: Mapping[str, str], *, writing: bool) -> None:
    given = {key.lower(): value for key, value in options.items()}
    for name, harmless in (_WRITE if writing else _READ).items():
        value = given.get(name.lower())
        if value is not None and value not in harmless and value.lower() not in harmless:
            raise UnsupportedError(f"the option {name}={value!r} for {'writing' if writing else 'reading'} files")
