"""Saved fits. `schema` says what a file holds, `netcdf` writes and opens it, and `format_N` migrates it."""
