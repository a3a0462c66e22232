"""One `Method` in each file, and their table.

The command line is built from these, so each imports NumPy and its solver only inside the functions that run.
"""
