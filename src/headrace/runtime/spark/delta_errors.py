"""Conflicts, which job code catches by the names in `delta.exceptions`."""

from pyspark.errors import PySparkException


class ConcurrentWriteException(PySparkException):
    def __init__(self, table: str, version: int) -> None:
        super().__init__(
            f"[DELTA_CONCURRENT_WRITE] Another program committed version {version} of {table} during this write, "
            "which changed nothing. Try it again."
        )
