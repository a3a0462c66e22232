"""The trained networks, and running them. The repository's `training` folder makes their weights."""
