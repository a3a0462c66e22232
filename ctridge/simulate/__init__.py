"""Phantoms with exact line integrals, projections of images, and photon noise."""
