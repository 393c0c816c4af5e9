"""A streaming plan as a series of batch plans."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import zip_longest
from typing import TYPE_CHECKING

from pyspark.errors import AnalysisException
from pyspark.sql import DataFrame
from pyspark.sql.connect import proto

from headrace.model.json import Json
from headrace.runtime.spark import widening
from headrace.runtime.spark.streaming import sources, state
from headrace.runtime.spark.streaming.sources import Source, Waiting

if TYPE_CHECKING:
    from headrace.runtime.spark.connect import Session


@dataclass(frozen=True)
class Batch:
    record: Json
    """For the checkpoint: the offset of each source, or None for one that has nothing new."""
    parts: Sequence[Waiting] = ()


class Stream:
    def __init__(self, session: "Session", relation: proto.Relation, mode: str) -> None:
        state.check(relation, mode)
        self.session, self.is_complete = session, mode == "complete"
        self.sources = sources.sources_in(relation)
        self._relation = relation

    def waiting(self, history: Sequence[Json], *, limited: bool) -> list[Batch]:
        found = [each.waiting(self._offsets(each, history), limited=limited) for each in self.sources]
        kinds = [each.kind for each in self.sources]
        return [
            Batch({"kinds": kinds, "offsets": [each and each.offset for each in parts]}, list(filter(None, parts)))
            for parts in zip_longest(*found)
        ]

    def nothing(self) -> Json:
        """The record of a batch with no rows."""
        return {"kinds": [each.kind for each in self.sources], "offsets": [None] * len(self.sources)}

    def inputs(self, records: Sequence[Json]) -> dict[Source, DataFrame]:
        offsets = {each: self._offsets(each, records) for each in self.sources}
        return {each: each.read(own) if own else each.no_rows() for each, own in offsets.items()}

    def result(self, inputs: dict[Source, DataFrame]) -> DataFrame:
        return widening.settled(self.session, sources.filled(self.session, self._relation, inputs))

    def _offsets(self, source: Source, records: Sequence[Json]) -> list[Json]:
        kinds = [each.kind for each in self.sources]
        if records and records[0]["kinds"] != kinds:
            raise AnalysisException(
                f"The checkpoint is of a stream with other sources: ({', '.join(records[0]['kinds'])}), "
                f"and not ({', '.join(kinds)}). Start afresh with a new checkpoint, or a full refresh."
            )
        position = self.sources.index(source)
        return [offset for each in records if (offset := each["offsets"][position])]
