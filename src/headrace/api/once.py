"""Keeps a request that the agent sends again, after the server died in the middle of it, from being applied twice."""

from starlette.concurrency import run_in_threadpool
from starlette.datastructures import Headers
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from headrace.api.errors import error_reply
from headrace.model.errors import AnswerLostError, HeadraceError
from headrace.model.work import EPOCH_HEADER, TICKET_HEADER
from headrace.store import receipts
from headrace.store.database import Database

_LONGEST_TICKET = 64
# These change the disk after the store, so a receipt would not show that they had finished.
_FILE_ROUTES = ("/api/2.0/workspace/", "/api/2.0/workspace-files/", "/api/2.0/fs/")
_ANSWER_LOST = "The server stopped after it had stored this request's change, and before it answered. Do not repeat it."


class Once:
    def __init__(self, app: ASGIApp, database: Database) -> None:
        self._app = app
        self._database = database

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        app, ticket, headers = self._app, None, Headers(scope=scope)
        # The other methods give the same result when they are repeated.
        if scope["method"] in ("POST", "DELETE") and not scope["path"].startswith(_FILE_ROUTES):
            ticket = headers.get(TICKET_HEADER, "")[:_LONGEST_TICKET]
        try:
            receipt = await run_in_threadpool(self._receipt, ticket) if ticket else None
            # One with an answer goes on to the engine, which gives that answer again.
            if receipt and receipt.answer is None:
                app = JSONResponse({}) if scope["method"] == "DELETE" else error_reply(AnswerLostError(_ANSWER_LOST))
        except HeadraceError as error:
            app = error_reply(error)
        epoch = headers.get(EPOCH_HEADER, "")[:_LONGEST_TICKET]
        before = receipts.current_ticket.set(ticket), receipts.current_epoch.set(int(epoch) if epoch.isdecimal() else 0)
        try:
            await app(scope, receive, send)
        finally:
            receipts.current_ticket.reset(before[0])
            receipts.current_epoch.reset(before[1])

    def _receipt(self, ticket: str) -> receipts.Receipt | None:
        with self._database.read() as connection:
            return receipts.find(connection, ticket)
