"""Sparse linear discriminant analysis."""
