"""One module for each format. A reader gives what its file states, and leaves the readings in the file."""
