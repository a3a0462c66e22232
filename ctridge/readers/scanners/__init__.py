"""Laboratory cone-beam scanners: a module for each maker, and what they share."""
