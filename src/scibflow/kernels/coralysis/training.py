"""Coralysis from a matrix to its runs' models."""

from dataclasses import dataclass

import numpy as np

from scibflow.kernels.compiled import Ints
from scibflow.kernels.coralysis.profiles import training_profiles
from scibflow.kernels.coralysis.rounds import Round, Schedule, divisive_run
from scibflow.kernels.coralysis.sampling import split_at_medians
from scibflow.kernels.logistic.classifier import Problem
from scibflow.kernels.logistic.elastic_net import ElasticNetProblem
from scibflow.kernels.logistic.ridge import RidgeProblem
from scibflow.kernels.matrix import Matrix
from scibflow.kernels.pca import pca
from scibflow.kernels.threads import thread_map


@dataclass(frozen=True)
class Settings(Schedule):
    n_runs: int
    penalty: str
    cost: float
    ridge: float
    n_groups: int
    n_hvgs: int
    n_pcs: int
    scale: bool


def train(
    matrix: Matrix, batches: Ints, settings: Settings, rng: np.random.Generator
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
