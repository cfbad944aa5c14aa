"""Settings files, tables, downloads and atomic writes."""
