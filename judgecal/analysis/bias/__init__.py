"""The bias tests: one file for each topic, and their list in `tests`."""
