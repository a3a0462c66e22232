"""Ways from a sinogram to an image. A method sees only a projector and its geometry."""
