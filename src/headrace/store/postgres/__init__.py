"""The store in PostgreSQL, which servers on several machines can share."""
