"""`asc classify` and `asc timeline`: many files, in jobs, into results that are never lost."""
