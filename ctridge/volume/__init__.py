"""The one driver: slabs of slices, through threads or Dask, into a sink."""
