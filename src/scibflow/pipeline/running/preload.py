"""What the server that forks the steps loads once. It must start no thread."""

import numpy as np

import scibflow.pipeline.running.steps  # noqa: F401
from scibflow.kernels.matrix import Matrix

Matrix.of(np.eye(2)).moments()  # Numba sets itself up on its first call
