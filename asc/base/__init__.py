"""Errors, whole-or-nothing writes, settings, seeds and progress."""
