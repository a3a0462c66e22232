"""Pure functions from detector readings to a sinogram, and to what a scan does not state."""
