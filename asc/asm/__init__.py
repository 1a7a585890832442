"""Acoustic segment models: learning units, and latent semantic analysis of transcripts."""
