"""What an agent and its warm parents share."""

import os
import struct
from contextlib import suppress
from enum import StrEnum

# To the parent: an attempt's id, sent with the descriptors of its journal and of its log pipe.
FORK = struct.Struct("q")
# From the parent: an attempt's id, its pid, and FORKED or its exit code (minus the signal, if one killed it).
NOTICE = struct.Struct("qii")
FORKED = 1 << 16
# The exit code of a task whose journal asks for a new process.
RESTART = 75


class Warmth(StrEnum):
    """What a parent has imported."""

    BARE = "bare"
    NOTEBOOK = "notebook"
    SPARK = "spark"


def kill_group(leader: int, signal_number: int) -> None:
    # macOS refuses to signal a group that holds only zombies.
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(leader, signal_number)
