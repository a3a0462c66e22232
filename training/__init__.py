"""The seeded scripts that make the weights in ctridge/networks. docs/learned.md says how to run them."""
