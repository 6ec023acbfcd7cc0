"""Coralysis from a matrix to its runs and embedding."""

from dataclasses import dataclass

import numpy as np

from scibflow.kernels.compiled import Floats, Ints
from scibflow.kernels.coralysis.embedding import embed
from scibflow.kernels.coralysis.profiles import training_profiles
from scibflow.kernels.coralysis.rounds import Round, Schedule, divisive_run
from scibflow.kernels.coralysis.sampling import split_at_medians
from scibflow.kernels.logistic import Problem
from scibflow.kernels.matrix import Matrix
from scibflow.kernels.pca import pca
from scibflow.kernels.threads import thread_map


@dataclass(frozen=True)
class Settings(Schedule):
    n_runs: int
    cost: float
    ridge: float
    n_groups: int
    n_hvgs: int
    n_pcs: int
    n_comps: int
    scale: bool


def integrate(
    matrix: Matrix, batches: Ints, settings: Settings, rng: np.random.Generator
) -> tuple[Floats, list[list[Round]]]:
    """Return the embedding, and the rounds of each run."""
    profiles, profile_batches = training_profiles(
        matrix, batches, settings.n_groups, settings.n_hvgs, settings.n_pcs, rng
    )
    unscaled = Matrix.of(profiles)
    first_pc = pca(unscaled.scaled(), 1).scores[:, 0]
    first_split = split_at_medians(np.zeros_like(profile_batches), first_pc, profile_batches)
    if settings.scale:
        profiles, matrix = unscaled.scaled(profile_batches).dense(), matrix.scaled(batches)

    problem = Problem(profiles, settings.cost, settings.ridge)
    runs = thread_map(
        lambda run_rng: divisive_run(problem, first_split, profile_batches, settings, run_rng),
        rng.spawn(settings.n_runs),
    )
    return embed(matrix, [rounds[-1].weights for rounds in runs], settings.n_comps), runs
