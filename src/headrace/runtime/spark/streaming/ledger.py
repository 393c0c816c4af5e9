"""The memory of a load that belongs to its table: COPY INTO, or the refresh of a streaming table."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace

from headrace.model.json import Json
from headrace.runtime import access
from headrace.runtime.object_stores import is_s3
from headrace.runtime.spark import writes
from headrace.runtime.spark.delta import DeltaFolder
from headrace.runtime.spark.streaming.checkpoints import Checkpoint
from headrace.runtime.spark.writes import Write

COPY_INTO = "_copy_into"


@dataclass(frozen=True)
class Ledger:
    folder: DeltaFolder
    checkpoint: Checkpoint
    load_id: str

    def history(self) -> list[Json]:
        """The batches that are in the table, since it last started afresh."""
        records: list[Json] = []
        for number in range(self._last(), -1, -1):
            records.append(self.checkpoint.offsets.get(number))
            if records[-1]["is_first"]:
                break
        return records[::-1]

    def add(self, record: Json, write: Write, *, is_first: bool) -> int:
        """Gives the number of rows. It takes the place of a batch that never reached the table."""
        number = self._last() + 1
        self.checkpoint.offsets.put(number, record | {"is_first": is_first})
        return writes.to_folder(self.folder, replace(write, transaction=(self.load_id, number)))

    def _last(self) -> int:
        version = self.folder.transaction_version(self.load_id)
        return -1 if version is None else version


@contextmanager
def opened(folder: DeltaFolder, name: str) -> Iterator[Ledger]:
    """Loads of one table take turns."""
    access.require_change(folder.table, folder.path)
    checkpoint = Checkpoint(folder.path / name)
    # A table in S3 can outlive this memory. Under a random id it would then take every file again.
    with checkpoint.held(wait=True, new_id=f"headrace{name}" if is_s3(folder.location) else "") as load_id:
        yield Ledger(folder, checkpoint, load_id)
