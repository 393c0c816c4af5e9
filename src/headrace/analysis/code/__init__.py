"""What a task's notebook, script or SQL file does, as far as its text shows."""
