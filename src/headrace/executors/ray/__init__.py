"""Tasks on the nodes of a Ray cluster.

executor (in the leader) ── relay (its child, Ray's driver) ── node (an actor on each machine) ── the same agent
"""
