"""Tests of a bundle's jobs, on the real engine and a virtual clock. The names below are the public ones."""

from headrace.testing.acts import Act, fail, hang, real, succeed
from headrace.testing.job import Job
from headrace.testing.results import Attempt, Notification, Task
from headrace.testing.run import Run
from headrace.testing.workspace import Workspace

__all__ = ["Act", "Attempt", "Job", "Notification", "Run", "Task", "Workspace", "fail", "hang", "real", "succeed"]
