"""`spark` on a Spark Connect cluster. Nothing is rewritten, and names mean what the cluster's own catalog says."""

import atexit
import os
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, NoReturn

import grpc
from pyspark.sql.connect import dataframe, proto
from pyspark.sql.connect.client import SparkConnectClient
from pyspark.sql.connect.session import SparkSession

from headrace.runtime.context import UnsupportedError
from headrace.runtime.namespace import display
from headrace.runtime.spark.classic import SparkContext

_CONNECT_MS = 10_000
# A cluster that has just started takes a while over its first session.
_FIRST_ANSWER_SECONDS = 60
# Twice this fits between the agent's SIGTERM and its SIGKILL.
_LAST_ANSWER_SECONDS = 1.2
# About half a minute. PySpark's own policy waits ten for a cluster that is gone.
_RETRIES = {"max_retries": 9, "initial_backoff": 100, "backoff_multiplier": 2.0, "max_backoff": 8_000}


class RemoteSession(SparkSession):
    def __init__(self, address: str, user: str, conf: Mapping[str, str], session_id: str | None) -> None:
        """`session_id` is that of the process before a restart of Python."""
        if session_id:
            address += f"{'' if '/' in address.removeprefix('sc://') else '/'};session_id={session_id}"
        options = [("grpc.min_reconnect_backoff_ms", _CONNECT_MS)]
        self._client: _Client = _Client(address, user, options, _RETRIES)
        self._session_id = self._client._session_id
        self.release_session_on_close = False
        self._pid, self._outlives_process = os.getpid(), False
        self._client.require_answer()
        atexit.register(lambda: None if self._outlives_process else self.end())
        if not session_id:
            self.configure(conf)
        SparkSession._default_session = self
        SparkSession.getActiveSession = staticmethod(lambda: self)  # type: ignore[method-assign]
        dataframe.DataFrame.display = display  # type: ignore[attr-defined]

    def configure(self, settings: Mapping[str, Any]) -> None:
        if settings:
            self.conf._set_all(dict(settings), silent=True)

    @property
    def metastore(self) -> NoReturn:
        raise UnsupportedError("its own DeltaTable, or dbt's warehouse, on a remote Spark Connect cluster")

    locations = metastore

    @property
    def sparkContext(self) -> SparkContext:
        return SparkContext()

    def stop(self) -> None:
        """The session lasts as long as the task."""

    def require_usual_strings(self) -> None:
        """Parameters are bound as literals, whose quotes a backslash escapes."""
        if str(self.conf.get(key := "spark.sql.parser.escapedStringLiterals", "false")).lower() == "true":
            raise UnsupportedError(f"SQL parameters on a cluster where {key} is true")

    def await_streams(self) -> None:
        if self._client.has_streamed:
            while True:
                # Raises if one has failed.
                self.streams.awaitAnyTermination(1)
                if not (active := self.streams.active):
                    self.streams.awaitAnyTermination(1)
                    return
                active[0].awaitTermination(1)

    def hand_over(self) -> str:
        """To the task's next process."""
        self._outlives_process = True
        return self._session_id

    def end(self) -> None:
        """Stops the session's queries and streams. A process that the task forked leaves them alone."""
        if os.getpid() == self._pid:
            self._client.end_session()


class _Client(SparkConnectClient):
    """Its own calls are made once and with a deadline, which PySpark's lack."""

    has_streamed = False

    def execute_command(self, command: proto.Command, observations: Any = None) -> Any:
        self.has_streamed |= command.HasField("write_stream_operation_start")
        return super().execute_command(command, observations)

    def _on_exit(self) -> None:
        """PySpark's would keep trying a cluster that is gone. Ending the session frees the same."""

    def require_answer(self) -> None:
        request = self._analyze_plan_request_with_metadata()
        request.spark_version.SetInParent()
        try:
            self._stub.AnalyzePlan(request, metadata=self._builder.metadata(), timeout=_FIRST_ANSWER_SECONDS)
        except grpc.RpcError as error:
            is_silent = error.code() in (grpc.StatusCode.UNAVAILABLE, grpc.StatusCode.DEADLINE_EXCEEDED)
            raise ConnectionError(
                f"The Spark Connect server at {self._builder.endpoint}, which HEADRACE_SPARK_CONNECT names for this "  # type: ignore[attr-defined]
                f"task, {'does not answer' if is_silent else 'refuses it'}: {error.details()}"
            ) from None

    def end_session(self) -> None:
        interrupt = self._interrupt_request("all")
        release = proto.ReleaseSessionRequest(session_id=self._session_id, user_context=interrupt.user_context)
        for call, request in ((self._stub.Interrupt, interrupt), (self._stub.ReleaseSession, release)):
            # ValueError is for a channel that is closed.
            with suppress(grpc.RpcError, ValueError):
                call(request, metadata=self._builder.metadata(), timeout=_LAST_ANSWER_SECONDS)
