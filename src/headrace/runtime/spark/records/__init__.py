"""Parses text files by Spark's rules, in Python. Sail has no notion of a malformed record, and lacks most options."""
