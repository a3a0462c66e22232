"""Working out from the data what a scan does not state.

The modules name `scipy.ndimage` and the like in full, so that SciPy loads those only for a scan that needs them.
"""
