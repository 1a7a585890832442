"""Kaldi's tables, data directories and models, as plain records of arrays."""
