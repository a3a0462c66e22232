"""The projection matrix, stored and matrix-free."""
