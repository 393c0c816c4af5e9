"""The ids that a bundle's variables look up by name."""

from headrace.model.access import PrincipalKind
from headrace.service import destinations, identity, saved_queries
from headrace.service.backend import Backend
from headrace.service.calls import remote_and_repeatable
from headrace.store import jobs
from headrace.store.pages import EVERY_ROW


@remote_and_repeatable
def ids_named(backend: Backend, kind: str, name: str) -> list[str]:
    """Among what the caller can see."""
    match kind:
        case "job":
            with backend.database.read() as connection:
                found = jobs.list_jobs(connection, backend.caller, EVERY_ROW, name=name)
            found = [job for job in found if job.name == name]
            # `headrace run` keeps a job of its own beside the deployed one.
            return [str(job.job_id) for job in [job for job in found if not job.local] or found]
        case "query":
            queries = saved_queries.list_queries(backend, EVERY_ROW)
            return [each.query_id for each in queries if each.fields.get("display_name") == name]
        case "notification_destination":
            return [each["id"] for each in destinations.all_destinations(backend) if each["display_name"] == name]
        case "service_principal":
            principals = identity.list_principals(backend, PrincipalKind.SERVICE_PRINCIPAL)
            return [each.name for each in principals if each.display_name == name]
    return []
