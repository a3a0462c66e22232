"""Readers and writers: the only code that touches data files."""
