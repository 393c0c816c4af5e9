"""Takes the checkpoints of the attempts' streams back with their rows."""

from collections.abc import Collection
from contextlib import ExitStack
from dataclasses import dataclass

from pyspark.errors import AnalysisException

from headrace.model.home import Home
from headrace.model.touches import Touched
from headrace.runtime.spark.rollback.attempts import Attempts, Place, refusal, writer_of
from headrace.runtime.spark.streaming.checkpoints import Checkpoint
from headrace.runtime.spark.streaming.sinks import FunctionSink


@dataclass(frozen=True)
class Rewind:
    checkpoint: Checkpoint
    place: Place
    last_offset: int

    def apply(self) -> str:
        self.checkpoint.commits.cut_after(self.place.version)
        self.checkpoint.offsets.cut_after(self.last_offset)
        return f"Rolled back the checkpoint {self.place.name}: its stream goes on with batch {self.place.version + 1}."


def plan(held: ExitStack, home: Home, attempts: Attempts, table_ids: Collection[str]) -> list[Rewind]:
    """`table_ids` are those of the tables that go back."""
    rewinds = []
    for place in attempts.places(home, Touched.CHECKPOINT):
        checkpoint = Checkpoint(home.shared / place.location)
        if checkpoint.offsets.last() <= place.version:
            continue
        try:
            held.enter_context(checkpoint.held(wait=False))
        except AnalysisException as error:
            raise refusal(f"The checkpoint {place.name} cannot go back: {error}") from None
        if _is_taken_over(checkpoint, place, attempts):
            continue
        # A batch runs again as it was, since the world outside knows it by its number. Unless it read what is undone.
        last = place.version
        while last < checkpoint.offsets.last() and not any(
            each and each.get("table") in table_ids for each in checkpoint.offsets.get(last + 1)["offsets"]
        ):
            last += 1
        rewinds.append(Rewind(checkpoint, place, last))
    return rewinds


def _is_taken_over(checkpoint: Checkpoint, place: Place, attempts: Attempts) -> bool:
    """By a stream to a table, whose own transactions say where that stands."""
    for number in range(place.version + 1, checkpoint.commits.last() + 1):
        if not attempts.author(record := checkpoint.commits.get(number)):
            if record["sink"] == FunctionSink.description:
                raise refusal(
                    f"Batch {number} of the checkpoint {place.name} has since been run by {writer_of(record)}."
                )
            return True
    return False
