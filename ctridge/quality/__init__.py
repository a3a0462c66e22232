"""Judging images, with a reference and without one."""
