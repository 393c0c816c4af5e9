"""One commit for all the tasks of a run, or of a repair."""

from headrace.model.records import Run
from headrace.service.backend import Backend
from headrace.store import used_commits


def used_commit(backend: Backend, run: Run) -> str | None:
    with backend.database.read() as connection:
        return used_commits.of_run(connection, run.run_id).get(run.current.number)


def propose_commit(backend: Backend, run: Run, commit: str) -> str:
    """Gives the first that was proposed."""
    with backend.database.write() as connection:
        if chosen := used_commits.of_run(connection, run.run_id).get(run.current.number):
            return chosen
        used_commits.insert(connection, run.run_id, run.current.number, commit)
        return commit
