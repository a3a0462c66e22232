"""Linear algebra that knows nothing of CT."""
