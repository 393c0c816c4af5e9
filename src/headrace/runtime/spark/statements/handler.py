"""Each module of statements has a table, `HANDLERS`, from a statement's first words to what runs it."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from pyspark.sql import DataFrame

from headrace.runtime.spark.syntax import Cursor

if TYPE_CHECKING:
    from headrace.runtime.spark.connect import Session

Handler = Callable[["Session", Cursor], DataFrame | None]
"""Gets the cursor after the words that chose it."""
