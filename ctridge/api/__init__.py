"""The commands as Python functions: named keywords, paths for scans, and errors in those terms."""
