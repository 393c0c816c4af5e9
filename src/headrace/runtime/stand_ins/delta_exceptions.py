"""`delta.exceptions`. There is one kind of conflict here, which a retry may catch by any of these names."""

from headrace.runtime.spark.delta_errors import ConcurrentWriteException

DeltaConcurrentModificationException = ConcurrentWriteException
ConcurrentAppendException = ConcurrentWriteException
ConcurrentDeleteDeleteException = ConcurrentWriteException
ConcurrentDeleteReadException = ConcurrentWriteException
ConcurrentTransactionException = ConcurrentWriteException
MetadataChangedException = ConcurrentWriteException
ProtocolChangedException = ConcurrentWriteException
