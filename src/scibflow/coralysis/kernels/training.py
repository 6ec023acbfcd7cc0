"""Training Coralysis: from an expression matrix to the classifiers of all its runs."""

from dataclasses import dataclass

import numpy as np

from scibflow.coralysis.kernels.logistic.classifier import LogisticProblem
from scibflow.coralysis.kernels.logistic.elastic_net import ElasticNetProblem
from scibflow.coralysis.kernels.logistic.ridge import RidgeProblem
from scibflow.coralysis.kernels.profiles import training_profiles
from scibflow.coralysis.kernels.rounds import ClusteringParameters, RoundResult, divisive_run
from scibflow.coralysis.kernels.sampling import split_at_medians
from scibflow.core.kernels.compiled import Ints
from scibflow.core.kernels.matrix import Matrix
from scibflow.core.kernels.pca import pca
from scibflow.core.kernels.threads import thread_map


@dataclass(frozen=True)
class CoralysisParameters(ClusteringParameters):
    """All the settings of training: those of a single run, and the following.

    Attributes
    ----------
    n_runs
        Independent runs of divisive clustering.
    penalty
        The classifiers' penalty, "l1" or "l2".
    cost
        Weight of the loss against the penalty (the paper's C).
    ridge
        Weight of the L2 term that is added to the "l1" penalty.
    n_groups
        Most training profiles per batch.
    n_hvgs, n_pcs
        The variable features, and their PCs, by which cells are grouped into profiles.
    scale
        Whether to z-score each feature within each batch.
    """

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
) -> list[list[RoundResult]]:
    """Train on unscaled cells x features, and return each run's list of rounds."""
    profiles, profile_batches = training_profiles(
        matrix,
        batches,
        n_groups=settings.n_groups,
        n_hvgs=settings.n_hvgs,
        n_pcs=settings.n_pcs,
        rng=rng,
    )
    # Every run starts from the same two clusters: each batch, halved along the first PC.
    unscaled = Matrix.of(profiles)
    first_pc = pca(unscaled.scaled(), 1).scores[:, 0]
    one_cluster = np.zeros_like(profile_batches)
    first_split = split_at_medians(one_cluster, first_pc, profile_batches)
    if settings.scale:
        profiles = unscaled.scaled(profile_batches).dense()
    del unscaled  # a second copy of the profiles, which the runs do not need

    problem: LogisticProblem
    if settings.penalty == "l2":
        problem = RidgeProblem(profiles, cost=settings.cost)
    else:
        problem = ElasticNetProblem(profiles, cost=settings.cost, ridge=settings.ridge)

    def run(run_rng: np.random.Generator) -> list[RoundResult]:
        return divisive_run(problem, first_split, profile_batches, settings, run_rng)

    return thread_map(run, rng.spawn(settings.n_runs), progress="Coralysis runs")
