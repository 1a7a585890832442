"""One reader for each corpus layout, and what turns its listing into a data directory."""
