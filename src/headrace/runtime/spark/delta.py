"""One Delta table's folder, and the one way to change it.

Sail and `deltalake` never commit to a table. They work on a draft: a folder inside it with links to its files. What
they did there is then published as one commit, with our own description and transaction, or else not at all.
"""

import fcntl
import io
import json
import os
import shutil
import uuid
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import unquote

import pyarrow.parquet as pq
from deltalake import DeltaTable
from deltalake.exceptions import DeltaError
from pyspark.errors import AnalysisException
from pyspark.sql import DataFrame
from pyspark.sql.connect.readwriter import DataFrameReader
from pyspark.sql.types import StructType

from headrace.model.json import Json, compact, without_none
from headrace.model.system_tables import is_system
from headrace.model.touches import Touched
from headrace.runtime import access, touches
from headrace.runtime.context import UnsupportedError
from headrace.runtime.object_stores import is_s3
from headrace.runtime.spark import delta_log
from headrace.runtime.spark.delta_errors import ConcurrentWriteException
from headrace.runtime.spark.delta_log import Commit, Layout, of_kind
from headrace.runtime.spark.metastore import Name
from headrace.runtime.spark.syntax import Edit, quoted
from headrace.runtime.touches import attribution

if TYPE_CHECKING:
    from sqlglot import exp

    from headrace.runtime.spark.connect import Session

REFRESHES = "_refreshes"
"""A folder that only a materialized view or a streaming table has, so one is known by its path too."""

LOG = "_delta_log"
_DRAFT = "_draft-"
_CHECKPOINT_INTERVAL = 20


@dataclass(frozen=True)
class DeltaFolder:
    session: "Session"
    path: Path
    label: str
    """What the user calls it."""
    table: str = ""
    """Its full name, if it was found in the catalog."""
    allows_derived: bool = field(default=False, kw_only=True)
    """Whether it may be changed even if it is a materialized view or a streaming table."""

    @classmethod
    def at(cls, session: "Session", given: str, *, writing: bool = False) -> "DeltaFolder":
        """By a path that job code gave. No table need be there."""
        if is_s3(given):
            access.require_s3()
            return cls.stored(session, given, given)
        return cls(session, session.locations.writable(given) if writing else session.locations.local(given), given)

    @classmethod
    def stored(cls, session: "Session", location: str, label: str) -> "DeltaFolder":
        """By a location that the catalog gave."""
        if is_s3(location):
            from headrace.runtime.spark.s3_folder import S3Folder

            return S3Folder.located(session, location, label)
        return cls(session, Path(location), label)

    @classmethod
    def named(cls, session: "Session", name: Name) -> "DeltaFolder":
        """An existing table, by its name or as delta.`path`."""
        if is_path(name):
            return cls.at(session, name[1]).existing()
        if session.metastore.temporary_view(name) is None:
            table = session.metastore.get("table", name)
            if table["table_type"] != "VIEW":
                return cls.of(session, table)
        raise AnalysisException(f"[EXPECT_TABLE_NOT_VIEW] {'.'.join(name)} is a view, and this needs a table.")

    @classmethod
    def of(cls, session: "Session", table: Json) -> "DeltaFolder":
        """`table` is as the catalog describes it."""
        if is_system(table["full_name"]):
            raise AnalysisException(f"{table['full_name']} is a system table. It is read-only, and has no Delta log.")
        name = table["full_name"]
        if table["data_source_format"] != "DELTA":
            raise UnsupportedError(f"reading or writing the Iceberg table {name}, which only triggers can watch")
        access.require("SELECT", "table", name)
        folder = cls.stored(session, table["storage_location"], name)
        return replace(folder, table=name).existing()

    @property
    def exists(self) -> bool:
        return any((self.path / LOG).glob("*.json"))

    @property
    def url(self) -> str:
        if self.path.name.startswith(_DRAFT):
            return f"{DeltaFolder(self.session, self.path.parent, self.label).url}/{self.path.name}"
        return self.session.locations.plain(self.path)

    @property
    def location(self) -> str:
        """As the catalog has it."""
        return str(self.path)

    @property
    def shown(self) -> str:
        return unquote(self.session.locations.shown(self.path))

    @property
    def sql(self) -> str:
        return f"delta.{quoted(self.url)}"

    def time_travel(self, table: "exp.Table") -> list[Edit]:
        """What must change in a query's TIMESTAMP AS OF for Sail to find the right version."""
        return []

    def existing(self) -> "DeltaFolder":
        if not self.exists:
            condition = "DELTA_MISSING_DELTA_TABLE" if self.path.exists() else "PATH_NOT_FOUND"
            raise AnalysisException(f"[{condition}] There is no Delta table at {self.label}.")
        return self

    def refuse_derived(self) -> None:
        if not self.allows_derived and (self.path / REFRESHES).is_dir():
            raise AnalysisException(
                f"{self.label} is a materialized view or a streaming table, so only REFRESH can change it."
            )

    def log(self, version: int | None = None) -> DeltaTable:
        return DeltaTable(self.url, version)

    def layout(self) -> Layout:
        log = self.log()
        schema = StructType.fromJson(json.loads(log.schema().to_json()))
        return Layout(schema, log.metadata().partition_columns, log.metadata().configuration)

    def version(self) -> int:
        """-1 before the first commit."""
        names = (name.removesuffix(".json") for name in self._log_names())
        return max((int(name) for name in names if name.isdecimal()), default=-1)

    def transaction_version(self, app_id: str) -> int | None:
        return self.log().transaction_version(app_id) if self.exists else None

    def actions(self, version: int) -> list[Json]:
        return [json.loads(line) for line in self._log_file(f"{version:020}.json").splitlines() if line]

    def snapshot(self, version: int) -> list[Json]:
        """The protocol, metadata and files of a version, as actions."""
        checkpoints = [int(name[:20]) for name in self._log_names(version) if name[20:] == ".checkpoint.parquet"]
        first = max((each for each in checkpoints if each <= version), default=-1)
        actions = []
        try:
            if first >= 0:
                rows = pq.read_table(io.BytesIO(self._log_file(f"{first:020}.checkpoint.parquet")))
                actions = [delta_log.from_checkpoint(row) for row in rows.to_pylist(maps_as_pydicts="strict")]
                if of_kind("sidecar", actions):
                    first, actions = -1, []
            actions += [action for each in range(first + 1, version + 1) for action in self.actions(each)]
        except FileNotFoundError:
            raise AnalysisException(f"[DELTA_VERSION_NOT_FOUND] {self.label} has no version {version}.") from None
        return [each for each in delta_log.squashed(actions) if each.keys() & {"protocol", "metaData", "add"}]

    def metadata(self) -> Json:
        """As the log's action has it."""
        log = self.log()
        found = log.metadata()
        described = {"name": found.name, "description": found.description, "createdTime": found.created_time}
        return without_none(described) | {
            "id": found.id,
            "format": {"provider": "parquet", "options": {}},
            "schemaString": log.schema().to_json(),
            "partitionColumns": found.partition_columns,
            "configuration": found.configuration,
        }

    def protocol(self) -> Json:
        keys = "minReaderVersion", "minWriterVersion", "writerFeatures", "readerFeatures"
        return without_none(dict(zip(keys, self.log().protocol(), strict=True)))

    def read(self, options: Mapping[str, str] | None = None) -> DataFrame:
        return DataFrameReader(self.session).options(**options or {}).load(self.url, "delta")

    @contextmanager
    def locked(self, *, shared: bool = False) -> Iterator[None]:
        """Writers on this host take turns where they would otherwise conflict. Only appends can share."""
        self.refuse_derived()
        access.require_change(self.table, self.path)
        descriptor = os.open(self.path, os.O_RDONLY)
        try:
            fcntl.flock(descriptor, fcntl.LOCK_SH if shared else fcntl.LOCK_EX)
            yield
        finally:
            os.close(descriptor)

    @contextmanager
    def change(self, commit: Commit) -> Iterator["Draft"]:
        """The caller holds the lock. If the block raises, the table stays as it was."""
        with self._draft() as draft:
            if draft.base >= 0:
                if unknown := delta_log.features(self.protocol()) - delta_log.WRITABLE_FEATURES:
                    raise UnsupportedError(f"writing {self.label}, which has the table feature {min(unknown)}")
                self._link_log(draft)
                if not commit.blind_append:
                    self._link_data(draft)
            yield draft
            self._publish(draft, commit)

    def commit_after(self, base: int, commit: Commit, actions: Sequence[Json]) -> None:
        """For a change that needs no new files, and so no draft. The caller holds the lock."""
        if not self._put(base + 1, [*commit.actions(base, self.session.client._user_id or "", attribution), *actions]):
            raise ConcurrentWriteException(self.label, base + 1)

    def lacking(self, names: Sequence[str]) -> list[str]:
        return [name for name in names if not (self.path / name).exists()]

    def delete_files(self, names: Sequence[str]) -> None:
        for name in names:
            (self.path / name).unlink(missing_ok=True)

    def create_folder(self) -> None:
        self.path.mkdir(parents=True, exist_ok=True)

    def delete_folder(self) -> None:
        shutil.rmtree(self.path)

    def is_at(self, given: str) -> bool:
        return not is_s3(given) and (path := self.session.locations.local(given)).exists() and path.samefile(self.path)

    def vacuum(self, hours: int | None, *, dry_run: bool, checked: bool) -> list[str]:
        """Gives the files that no version within the retention needs."""
        with replace(self, allows_derived=True).locked():
            names = self.log().vacuum(hours, dry_run=True, enforce_retention_duration=checked)
            # A file that was restored and removed again is named twice.
            files = [file for name in dict.fromkeys(names) if (file := self.path / name).is_file()]
            if not dry_run:
                for file in files:
                    file.unlink()
                # Of writers that were killed. A live one would hold the lock.
                for draft in self.path.glob(f"{_DRAFT}*"):
                    shutil.rmtree(draft)
        return list(map(str, files))

    def copy_out(self, targets: Mapping[str, Path], *, lasting: bool = True) -> list[str]:
        """Makes each of its files, by name, be at a target too. Gives the names that it lacks."""
        missing = []
        for name, target in targets.items():
            if not (file := self.path / name).exists():
                missing.append(name)
            elif lasting:
                _link(file, target)
            else:
                target.symlink_to(file)
        return missing

    def _log_names(self, version: int | None = None) -> list[str]:
        """At least those that `version` needs, or else the latest."""
        return [file.name for file in (self.path / LOG).glob("*")]

    def _log_file(self, name: str) -> bytes:
        return (self.path / LOG / name).read_bytes()

    def _sidecars(self) -> list[str]:
        return [file.name for file in (self.path / LOG).glob("_sidecars/*")]

    def _deletion_vectors(self) -> list[str]:
        return [str(file.relative_to(self.path)) for file in self.path.glob("**/deletion_vector_*.bin")]

    def _drafts_folder(self) -> Path:
        return self.path

    def _link_data(self, draft: "Draft") -> None:
        hidden = shutil.ignore_patterns(LOG, f"{_DRAFT}*")
        shutil.copytree(self.path, draft.path, ignore=hidden, copy_function=_link, dirs_exist_ok=True)

    @contextmanager
    def _draft(self, base: int | None = None) -> Iterator["Draft"]:
        path = self._drafts_folder() / f"{_DRAFT}{uuid.uuid4().hex}"
        path.mkdir()
        try:
            yield Draft(self.session, path, self.label, base=self.version() if base is None else base)
        finally:
            shutil.rmtree(path)

    def _link_log(self, draft: "Draft") -> None:
        """From the last checkpoint on."""
        names = [name for name in self._log_names(draft.base) if name[:20].isdecimal()]
        names = [name for name in names if int(name[:20]) <= draft.base and name.endswith((".json", ".parquet"))]
        first = max((name for name in names if name[20:] == ".checkpoint.parquet"), default="")[:20]
        names = [name for name in names if name >= first and ".compacted." not in name]
        names += [f"_sidecars/{name}" for name in self._sidecars()]
        if missing := self.copy_out({f"{LOG}/{name}": draft.path / LOG / name for name in names}):
            raise FileNotFoundError(f"{self.label} has just lost {missing[0]}.")

    def _publish(self, draft: "Draft", commit: Commit) -> None:
        actions = draft.pending()
        self._require_partition_values(actions)
        if draft.base >= 0 and (changed := of_kind("metaData", actions)):
            before = self.metadata()
            after = draft.metadata() | {key: before[key] for key in ("id", "createdTime") if key in before}
            changed[0].update(after)
            if _comparable(after) == _comparable(before):
                actions.remove({"metaData": changed[0]})
        if draft.base >= 0 and (protocols := of_kind("protocol", actions)):
            before, after = self.protocol(), protocols[0]
            if delta_log.union(after, after) == delta_log.union(before, before):
                actions.remove({"protocol": after})
        touches.note(Touched.TABLE, self.location, self.label, draft.base)
        self.link_files(draft, actions)
        version, user_name = draft.base + 1, self.session.client._user_id or ""
        while not self._put(version, commit.actions(draft.base, user_name, attribution) + actions):
            theirs = self.actions(version)
            if not commit.blind_append or any(of_kind(kind, theirs) for kind in ("metaData", "protocol")):
                raise ConcurrentWriteException(self.label, version)
            if commit.transaction and commit.transaction[0] in (each["appId"] for each in of_kind("txn", theirs)):
                raise ConcurrentWriteException(self.label, version)
            version += 1
        if version and version % _CHECKPOINT_INTERVAL == 0:
            # The write has succeeded, and a checkpoint only makes reading faster.
            with suppress(DeltaError, OSError):
                self.log().create_checkpoint()

    def _require_partition_values(self, actions: Sequence[Json]) -> None:
        """Delta stores an empty partition value as NULL. Sail would commit that, and then fail to read the table."""
        added = of_kind("add", actions)
        if nulls := {name for add in added for name, value in add["partitionValues"].items() if not value}:
            (metadata,) = of_kind("metaData", actions) or [self.metadata()]
            for each in json.loads(metadata["schemaString"])["fields"]:
                if each["name"] in nulls and not each["nullable"]:
                    raise AnalysisException(
                        f"[DELTA_NOT_NULL_CONSTRAINT_VIOLATED] NOT NULL constraint violated for column: {each['name']}."
                        " An empty string in a partition column is stored as NULL."
                    )

    def link_files(self, source: "DeltaFolder", actions: Sequence[Json]) -> None:
        """Makes the files that the actions add, which are in `source`, be here too."""
        names = added_names(source, actions)
        if any(add.get("deletionVector") for add in of_kind("add", actions)):
            names += source._deletion_vectors()
        if missing := source.copy_out({name: self.path / name for name in names if not (self.path / name).exists()}):
            raise AnalysisException(
                f"[DELTA_MISSING_FILES] {source.label} lacks the file {missing[0]}. VACUUM may have deleted it."
            )

    def _put(self, version: int, actions: Sequence[Json]) -> bool:
        """False if another writer has taken the version."""
        temporary = self.path / LOG / f".{uuid.uuid4().hex}.tmp"
        temporary.parent.mkdir(exist_ok=True)
        temporary.write_text("".join(f"{compact(action)}\n" for action in actions), encoding="utf-8")
        # Time travel goes by the file's time, which must be the one that the history shows.
        os.utime(temporary, ns=(actions[0]["commitInfo"]["timestamp"] * 1_000_000,) * 2)
        try:
            os.link(temporary, self._commit_file(version))
        except FileExistsError:
            return False
        finally:
            temporary.unlink()
        return True

    def _commit_file(self, version: int) -> Path:
        return self.path / LOG / f"{version:020}.json"


@dataclass(frozen=True)
class Draft(DeltaFolder):
    base: int = -1
    """The table's version when the draft was made."""
    postponed: list[Callable[[], None]] = field(default_factory=list)
    """Brings the table's data files, where that costs too much to do for every change."""

    def with_data(self) -> "Draft":
        while self.postponed:
            self.postponed.pop()()
        return self

    @property
    def sql(self) -> str:
        self.with_data()
        return super().sql

    def read(self, options: Mapping[str, str] | None = None) -> DataFrame:
        self.with_data()
        return super().read(options)

    def add(self, *actions: Json) -> None:
        self._put(self.version() + 1, [{"commitInfo": {"timestamp": delta_log.now()}}, *actions])

    def pending(self) -> list[Json]:
        versions = range(self.base + 1, self.version() + 1)
        return delta_log.squashed(action for version in versions for action in self.actions(version))

    def declare(self, layout: Layout, protocol: Json | None = None) -> None:
        """The files stay as they are."""
        described = {"schemaString": layout.schema.json(), "configuration": dict(layout.properties)}
        before = self.protocol()
        after = delta_log.protocol_for(layout, protocol or before)
        self.add({"metaData": self.metadata() | described}, *([] if after == before else [{"protocol": after}]))

    @contextmanager
    def added_rows(self) -> Iterator[DataFrame]:
        """Those in the files that the draft has gained."""
        with self.scratch() as scratch:
            added = [action for action in self.pending() if "add" in action]
            scratch.link_files(self, added)
            scratch.add({"protocol": self.protocol()}, {"metaData": self.metadata()}, *added)
            yield scratch.read()

    @contextmanager
    def scratch(self) -> Iterator["Draft"]:
        """A folder for a new table, which is never published."""
        with self._draft(-1) as draft:
            yield draft


def added_names(source: DeltaFolder, actions: Sequence[Json]) -> list[str]:
    names = [unquote(add["path"]) for add in of_kind("add", actions) + of_kind("cdc", actions)]
    for name in names:
        if Path(name).is_absolute() or ".." in Path(name).parts or "://" in name:
            raise UnsupportedError(f"taking over {name}, which is outside the folder of {source.label}")
    return names


def _comparable(metadata: Json) -> Json:
    return metadata | {"schemaString": json.loads(metadata["schemaString"])}


def _link(source: str | Path, target: str | Path) -> None:
    Path(target).parent.mkdir(parents=True, exist_ok=True)
    try:
        os.link(source, target)
    except OSError:
        # Another file system, or another user's file.
        shutil.copy2(source, target)


def is_path(name: Name, formats: Sequence[str] = ("delta",)) -> bool:
    return len(name) == 2 and name[0].lower() in formats and "/" in name[1]
