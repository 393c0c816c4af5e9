"""The folder that holds all local state."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Home:
    root: Path

    @property
    def database(self) -> Path:
        return self.root / "headrace.db"

    @property
    def secrets_key(self) -> Path:
        return self.root / "secrets.key"

    @property
    def tables(self) -> Path:
        """One folder per managed Delta table."""
        return self.root / "tables"

    @property
    def volumes(self) -> Path:
        """What tasks see as `/Volumes`: one folder per volume, at `<catalog>/<schema>/<volume>`."""
        return self.root / "volumes"

    @property
    def workspace(self) -> Path:
        """What tasks see as `/Workspace`."""
        return self.root / "workspace"

    @property
    def dbfs(self) -> Path:
        """What tasks see as `dbfs:/` and `/dbfs`."""
        return self.root / "dbfs"

    @property
    def spool(self) -> Path:
        """The agent's journal of each attempt whose result is not yet committed. The name holds the format."""
        return self.root / "spool-v1"

    @property
    def run(self) -> Path:
        """Locks, sockets and other things that matter only while processes run."""
        return self.root / "run"

    @property
    def serving_lock(self) -> Path:
        """Held while a server runs on the home."""
        return self.run / "serving.lock"

    @property
    def agent_socket(self) -> Path:
        return self.run / "agent.sock"

    @property
    def server_socket(self) -> Path:
        """Where the process that hosts the engine answers the HTTP requests of tasks."""
        return self.run / "server.sock"

    @property
    def catalog_signal(self) -> Path:
        """Written when a table or view comes, goes or changes, so that watchers get a file event."""
        return self.run / "catalog" / "changed"

    @property
    def logs(self) -> Path:
        return self.root / "logs"

    def log_file(self, attempt_id: int) -> Path:
        return self.logs / str(attempt_id // 1000) / f"{attempt_id}.log"

    def recording_file(self, attempt_id: int) -> Path:
        """A notebook's cells, and what they displayed."""
        return self.log_file(attempt_id).with_suffix(".cells")

    @property
    def environments(self) -> Path:
        """Cached Python environments. Any of them can be built again."""
        return self.root / "environments"

    @property
    def repositories(self) -> Path:
        """Clones for `git_source`. Any of them can be fetched again."""
        return self.root / "repositories"

    def scratch(self, attempt_id: int) -> Path:
        """An attempt's own folder, which goes when the attempt ends."""
        return self.run / "scratch" / str(attempt_id)

    def create(self) -> None:
        self.root.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.run.mkdir(mode=0o700, exist_ok=True)
        for folder in (self.tables, self.volumes, self.workspace, self.dbfs, self.spool, self.logs):
            folder.mkdir(exist_ok=True)
