"""What can be known about a job without running it: the findings of `check`, and the sentences of `explain`."""
