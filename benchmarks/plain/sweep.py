"""What `ctridge sweep` does, less its scores, curves and details, as a NumPy user would write it."""

import matplotlib.pyplot as plt
from reconstruct import problem, solve
from scipy.ndimage import gaussian_filter

X, y = problem()
images = {f"τ = {tau}": solve(X, y, tau) for tau in (0, 1, 10, 100, 1000, 10000)}
images |= {f"σ = {sigma}": gaussian_filter(images["τ = 0"], sigma) for sigma in (1, 2, 3, 5, 7)}
figure, plots = plt.subplots(2, 6, figsize=(18, 7))
for plot, (title, image) in zip(plots.flat, images.items(), strict=False):
    plot.imshow(image, "gray")
    plot.set_title(title)
figure.savefig("plain.png")
