"""Results as figures, tables, pictures and a page."""
