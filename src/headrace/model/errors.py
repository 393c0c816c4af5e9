"""Errors that a caller can act on. Each carries the code and HTTP status that the Databricks API gives it."""

from dataclasses import dataclass

from headrace.model.json import FieldPath


class HeadraceError(Exception):
    code = "INTERNAL_ERROR"
    http_status = 500
    field: FieldPath = ()
    """The part of a job's settings that it is about, if that is known."""


class InvalidParameterError(HeadraceError):
    code = "INVALID_PARAMETER_VALUE"
    http_status = 400


class InvalidStateError(HeadraceError):
    code = "INVALID_STATE"
    http_status = 400


class MalformedRequestError(HeadraceError):
    code = "MALFORMED_REQUEST"
    http_status = 400


class DirectoryNotEmptyError(HeadraceError):
    code = "DIRECTORY_NOT_EMPTY"
    http_status = 400


class QuotaExceededError(HeadraceError):
    code = "QUOTA_EXCEEDED"
    http_status = 400


class LimitExceededError(HeadraceError):
    code = "RESOURCE_LIMIT_EXCEEDED"
    http_status = 400


class UnauthenticatedError(HeadraceError):
    code = "UNAUTHENTICATED"
    http_status = 401


class PermissionDeniedError(HeadraceError):
    code = "PERMISSION_DENIED"
    http_status = 403


class NotFoundError(HeadraceError):
    code = "RESOURCE_DOES_NOT_EXIST"
    http_status = 404


class AlreadyExistsError(HeadraceError):
    code = "RESOURCE_ALREADY_EXISTS"
    http_status = 409


class ConflictError(HeadraceError):
    code = "RESOURCE_CONFLICT"
    http_status = 409


class TooLargeError(HeadraceError):
    code = "MAX_REQUEST_SIZE_EXCEEDED"
    http_status = 413


class ThrottledError(HeadraceError):
    code = "REQUEST_LIMIT_EXCEEDED"
    http_status = 429


class UnavailableError(HeadraceError):
    """The store or the server could not be used, and nothing was changed."""

    code = "TEMPORARILY_UNAVAILABLE"
    http_status = 503


class InterruptionError(UnavailableError):
    """It passes by itself, so Headrace's own senders try again."""


class DatabaseAwayError(InterruptionError):
    pass


class NotLeadingError(InterruptionError):
    pass


class UnsureError(InterruptionError):
    """Only a sender with a ticket can safely try again, so a client does not get a 503."""

    code = "ANSWER_LOST"
    http_status = 500

    def __str__(self) -> str:
        return "The database went away during this request, which may have been applied. Look before you repeat it."


class AnswerLostError(HeadraceError):
    """The request was applied. Clients repeat a 503, and must not repeat this."""

    code = "ANSWER_LOST"
    http_status = 500


class NoServerError(HeadraceError):
    code = "SERVER_NOT_RUNNING"
    http_status = 503


def error_from_code(code: str, message: str) -> HeadraceError:
    """Rebuilds an error that crossed a process boundary."""
    classes = {error.code: error for error in HeadraceError.__subclasses__()}
    return classes.get(code, HeadraceError)(message)


@dataclass(frozen=True, slots=True)
class Problem:
    """One reason to refuse a job's settings, and the field that it is about."""

    path: FieldPath
    message: str
