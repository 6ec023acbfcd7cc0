"""What a method's script may import, beside the library itself."""

from dataclasses import dataclass
from typing import Any

__all__ = ["MethodSettings"]


@dataclass(frozen=True)
class MethodSettings:
    """The second argument of a method's `integrate`: what the workflow decides for every method.

    Attributes
    ----------
    dimensions
        The size of the embedding to return.
    seed
        The run's seed. Python's and NumPy's global generators are already seeded with it.
    threads
        The number of threads that the method may use.
    scale
        Whether a method whose manifest says `scales_itself` is to z-score within each batch.
    """

    dimensions: int
    seed: int
    threads: int
    scale: bool

    def as_keywords(self) -> dict[str, Any]:
        """Return the settings under the names that the functions of `scibflow.tl` use."""
        return {
            "n_comps": self.dimensions,
            "rng": self.seed,
            "n_jobs": self.threads,
            "scale": self.scale,
        }
