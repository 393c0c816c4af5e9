"""The Python API of Delta Lake, on our statements. `stand_ins` offers it to tasks as `delta`."""
