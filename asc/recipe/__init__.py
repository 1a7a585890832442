"""Splits, tasks, stamps, launchers and the driver."""
