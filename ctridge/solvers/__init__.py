"""The numerics of the methods. A solver sees only a projector and its geometry."""
