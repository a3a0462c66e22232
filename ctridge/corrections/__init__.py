"""The steps from detector readings to line integrals. `table.py` has their order."""
