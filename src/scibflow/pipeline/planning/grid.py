"""The rows of the run table for one task and one method."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import product

from scibflow.metrics.catalog import GIVEN
from scibflow.pipeline.planning.choices import Choice
from scibflow.pipeline.records import Labels, Row, Run, Task
from scibflow.pipeline.settings.config import Config

# Narrower entries of `obsm` are UMAPs and places on a slide, not integrations.
FEWEST_DIMENSIONS = 4


def grid_rows(task: Task, choice: Choice, config: Config) -> Iterator[Row]:
    manifest, entry = choice.method.manifest, choice.entry
    if manifest.reads == "obsm":
        yield from _given_rows(task, choice, config)
        return
    only_set: str = "hvg" if "hvg" in config.features else "full"
    # The baseline is in every table, even of a grid that is all scaled.
    scalings = ["unscaled"] * (manifest.role == "baseline") + list(config.scaling)
    inputs: Iterable[tuple[str, str]] = product(
        dict.fromkeys(config.features), dict.fromkeys(scalings)
    )
    if manifest.role == "control":
        inputs = [(only_set, "unscaled")]
    for features, scaling in inputs:
        run = first_run(task, choice, config, features, scaling)
        reason = why_not(run)
        if task.has_one_feature_set:
            if features != only_set:
                reason = reason or f"hvg and full are the same {task.facts.n_genes} features"
        elif entry.features and features not in entry.features:
            reason = reason or "the config limits the method's features"
        if entry.scaling and scaling not in entry.scaling:
            reason = reason or "the config limits the method's scaling"
        if reason:
            yield Row(run, choice.name, None, reason)
            continue
        for seed in seeds_of(run, entry.seeds or config.seeds):
            yield Row(completed(run, choice, seed), choice.name, seed)


def first_run(task: Task, choice: Choice, config: Config, features: str, scaling: str) -> Run:
    manifest = choice.method.manifest
    labels = Labels() if manifest.role == "control" else Labels(**dict(config.labels))
    return Run(
        task, choice.method, choice.code, choice.parameters, features, scaling,
        labels if manifest.takes_labels else None, seed=0,
        dimensions=None if config.dimensions == "native" else config.dimensions,
        time_limit=choice.entry.time_limit,
    )  # fmt: skip


def is_random(run: Run) -> bool:
    return not run.method.manifest.deterministic or bool(run.labels and run.labels.is_random)


def seeds_of(run: Run, seeds: Sequence[int]) -> list[int]:
    return list(dict.fromkeys(seeds)) if is_random(run) else [0]


def completed(run: Run, choice: Choice, seed: int) -> Run:
    """Give a run its seed, and the run that it starts from, which shares its parameters."""
    run = replace(run, seed=seed if is_random(run) else 0)
    if not (start := choice.start):
        return run
    shared = {key: run.parameters.get(key, value) for key, value in start.parameters.items()}
    labels = run.labels if start.method.manifest.takes_labels else None
    first = replace(run, method=start.method, code=start.code, parameters=shared, labels=labels)
    return replace(run, start=completed(replace(first, reference=()), start, seed))


def why_not(run: Run) -> str:
    """Say why the method does not apply, or nothing."""
    manifest, task = run.method.manifest, run.task
    if manifest.reads == "counts" and not task.facts.has_counts:
        return "the method reads counts, and the dataset has none"
    if manifest.takes_labels and not task.label_key:
        return "the method takes labels, and the dataset has none"
    if min(task.batch_sizes.values(), default=task.n_cells) < manifest.fewest_cells:
        return f"the method needs {manifest.fewest_cells} cells in every batch"
    if run.scaling != "scaled":
        return ""
    if manifest.role == "baseline":
        return "scaling within batches is already a correction"
    if manifest.reads == "counts":
        return "the method reads counts, which are not scaled"
    return "" if manifest.takes_scaled else "the method takes no scaled input"


def _given_rows(task: Task, choice: Choice, config: Config) -> Iterator[Row]:
    embeddings, key = task.facts.embeddings, choice.parameters["key"]
    wide = sorted(name for name, width in embeddings.items() if width >= FEWEST_DIMENSIONS)
    for name in [key] if key else wide or [""]:
        own = replace(choice, parameters={"key": name})
        run = first_run(task, own, config, GIVEN, GIVEN)
        reason = "" if name in embeddings else "the file has no such embedding"
        yield Row(run, own.name if key else name or own.name, None if reason else 0, reason)
