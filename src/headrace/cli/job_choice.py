"""Which job a command means: one by its id, one of the bundle at hand by its key, or one by its name."""

from dataclasses import dataclass

from headrace.app.connection import connect
from headrace.app.settings import Settings
from headrace.bundle.bundle import Bundle
from headrace.bundle.diagnostics import BundleError
from headrace.cli.bundles import BundleChoice, choose_job
from headrace.model.errors import InvalidParameterError, NotFoundError
from headrace.service.trigger_reports import ids_named


@dataclass(frozen=True)
class JobOfBundle:
    bundle: Bundle
    key: str


def find_job(settings: Settings, choice: BundleChoice, job: str | None) -> int | JobOfBundle:
    """A flag that is about a bundle leaves only the key."""
    if job is None or choice.directory or choice.target or choice.variables:
        bundle = choice.load(settings)
        return JobOfBundle(bundle, choose_job(bundle, job))
    if job.isascii() and job.isdecimal() and len(job) < 17:
        return int(job)
    try:
        bundle = choice.load(settings)
        if job.removeprefix("jobs.") in bundle.job_keys:
            return JobOfBundle(bundle, choose_job(bundle, job))
        in_bundle = f"The keys in bundle {bundle.name} are: {', '.join(bundle.job_keys)}."
    except BundleError as error:
        in_bundle = f"No bundle could be loaded to look for such a key:\n{error}"
    with connect(settings) as connection:
        found = connection.call(ids_named, job)
    if not found:
        raise NotFoundError(f"No job that you can view is named '{job}'. {in_bundle}")
    if len(found) > 1:
        raise InvalidParameterError(f"Several jobs are named '{job}'. Give one id of: {', '.join(map(str, found))}.")
    return found[0]
