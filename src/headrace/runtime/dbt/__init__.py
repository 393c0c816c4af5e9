"""dbt tasks: the task's own dbt, with its warehouse in the task's Spark session."""
