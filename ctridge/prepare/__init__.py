"""Pure functions from detector readings to a sinogram, and to what a scan does not state.

They name `scipy.ndimage` and the like in full, so that SciPy loads those only for a scan that needs them.
"""
