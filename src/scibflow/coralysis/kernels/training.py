"""Coralysis from a matrix to its runs' models."""

from dataclasses import dataclass

import numpy as np

from scibflow.coralysis.kernels.logistic.classifier import Problem
from scibflow.coralysis.kernels.logistic.elastic_net import ElasticNetProblem
from scibflow.coralysis.kernels.logistic.ridge import RidgeProblem
from scibflow.coralysis.kernels.profiles import training_profiles
from scibflow.coralysis.kernels.rounds import Round, Schedule, divisive_run
from scibflow.coralysis.kernels.sampling import split_at_medians
from scibflow.core.kernels.compiled import Ints
from scibflow.core.kernels.matrix import Matrix
from scibflow.core.kernels.pca import pca
from scibflow.core.kernels.threads import thread_map


@dataclass(frozen=True)
class CoralysisParameters(Schedule):
    n_runs: int
    penalty: str
    cost: float
    ridge: float
    n_groups: int
    n_hvgs: int
    n_pcs: int
    scale: bool


def train(
    matrix: Matrix, batches: Ints, settings: CoralysisParameters, rng: np.random.Generator
) -> list[list[Round]]:
    """Return the rounds of each run."""
    profiles, profile_batches = training_profiles(
        matrix, batches, settings.n_groups, settings.n_hvgs, settings.n_pcs, rng
    )
    unscaled = Matrix.of(profiles)
    first_pc = pca(unscaled.scaled(), 1).scores[:, 0]
    first_split = split_at_medians(np.zeros_like(profile_batches), first_pc, profile_batches)
    if settings.scale:
        profiles = unscaled.scaled(profile_batches).dense()
    del unscaled

    problem: Problem
    if settings.penalty == "l2":
        problem = RidgeProblem(profiles, settings.cost)
    else:
        problem = ElasticNetProblem(profiles, settings.cost, settings.ridge)
    return thread_map(
        lambda run_rng: divisive_run(problem, first_split, profile_batches, settings, run_rng),
        rng.spawn(settings.n_runs),
        progress="Coralysis runs",
    )
