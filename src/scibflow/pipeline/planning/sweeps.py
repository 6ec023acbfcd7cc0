"""The rows of the run table that a sweep adds."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from itertools import product
from typing import Any

from scibflow.core.errors import require, require_choice
from scibflow.pipeline.planning import recipes
from scibflow.pipeline.planning.choices import Choice
from scibflow.pipeline.planning.grid import completed, first_run, why_not
from scibflow.pipeline.records import Census, Labels, Point, Row, Run, Task
from scibflow.pipeline.settings.config import Config
from scibflow.pipeline.settings.sweeps import (
    Imbalance,
    LabelNoise,
    Parameter,
    ReferenceMapping,
    Sweep,
)

# A point of a sweep, and what it does to a run.
Step = tuple[Point, Callable[[Run], Run]]


def sweep_rows(task: Task, sweep: Sweep, choices: list[Choice], config: Config) -> Iterator[Row]:
    require(task.label_key, "A sweep needs the dataset's `label_key`.")
    _require_a_subject(sweep, choices)
    made = set()
    for choice in choices:
        features = "hvg" if task.has_one_feature_set else sweep.features
        run = first_run(task, choice, config, features, sweep.scaling)
        run = replace(run, scaling="unscaled") if why_not(run) else run
        for seed in dict.fromkeys(choice.entry.seeds or sweep.seeds or config.seeds):
            for point, change in _steps(sweep, task, seed):
                changed = completed(change(run), choice, seed)
                reason = why_not(changed) or _why_not_here(changed, point)
                # A repeat that would be the same run again is no repeat.
                key = choice.name, point.kind, point.case, str(point.level), reason or changed.id
                if key not in made:
                    made.add(key)
                    yield Row(changed, choice.name, None if reason else seed, reason, point)


def _require_a_subject(sweep: Sweep, choices: list[Choice]) -> None:
    if isinstance(sweep, LabelNoise):
        takers = any(choice.method.manifest.takes_labels for choice in choices)
        require(takers, "None of its methods takes labels.")
    if isinstance(sweep, Parameter):
        known = {"dimensions"}.union(*(choice.parameters for choice in choices))
        require_choice("parameter of its methods called", sweep.parameter, sorted(known))


def _why_not_here(run: Run, point: Point) -> str:
    if run.labels and run.labels.unknown == 1 and run.start:
        return "the method has no label left to learn from"
    if point.sweep == ReferenceMapping.family and run.method.manifest.outputs == ["graph"]:
        return "labels are transferred in an embedding, and the output is a graph"
    return ""


def _steps(sweep: Sweep, task: Task, seed: int) -> Iterator[Step]:
    point = partial(Point, sweep.family, sweep.title)
    if isinstance(sweep, LabelNoise):
        for share in sweep.levels:
            changes: dict[str, Any] = {sweep.kind: float(share), "coarse_key": sweep.column}
            labels = Labels(**changes) if share else Labels()
            yield point(sweep.kind, share), partial(_with_labels, labels)
    elif isinstance(sweep, Parameter):
        for value in sweep.levels:
            yield point(sweep.parameter, value), partial(_with_parameter, sweep.parameter, value)
    elif not task.census:
        return  # a dry run cannot cut what it has not downloaded
    elif isinstance(sweep, Imbalance):
        for level, case, affected, census in _imbalances(sweep, task.census, seed):
            cut = recipes.cut_task(task, census, seed)
            yield point(sweep.kind, level, case, affected), partial(replace, task=cut)
    elif isinstance(sweep, ReferenceMapping):
        for kind, reference in _references(sweep, task).items():
            cuts = product(sweep.types, sweep.levels) if sweep.types else [("", 1.0)]
            for label, share in cuts:
                census = recipes.cut_down(task.census, reference, label, share) if label else {}
                cut = recipes.cut_task(task, census, seed)
                place = point(kind, share, label, (label,) if label else ())
                yield place, partial(_as_mapping, cut, tuple(reference))


def _imbalances(
    sweep: Imbalance, census: Census, seed: int
) -> Iterator[tuple[float, str, tuple[str, ...], Census]]:
    """Yield each level and case, the types that it affects, and the cells that it keeps."""
    base = recipes.balanced(census, sweep.balance) if sweep.balance else census
    for level in sweep.steps:
        if sweep.kind == "downsample":
            for label in sweep.types:
                yield (
                    level,
                    label,
                    (label,),
                    recipes.cut_down(base, [str(sweep.batch)], label, level),
                )
        elif sweep.kind == "unshared":
            kept = base
            for batch, labels in sweep.remove.items():
                for label in dict.fromkeys(labels):
                    kept = recipes.cut_down(kept, [batch], label, level)
            yield level, "", tuple(sorted(set().union(*sweep.remove.values()))), kept
        else:
            # The same types at every level, or their curve would mean nothing.
            fewest = recipes.without_types(base, int(max(sweep.steps)), seed)
            hit = {group[1] for group, size in fewest.items() if size < base[group]}
            yield level, "", tuple(sorted(hit)), recipes.without_types(base, int(level), seed)


def _references(sweep: ReferenceMapping, task: Task) -> dict[str, list[str]]:
    batches = sorted(task.batch_sizes)
    for batch in sweep.reference:
        require_choice("batch", batch, batches)
    others = [batch for batch in batches if batch not in sweep.reference]
    require(others, "Every batch is in the `reference`, so there is no query.")
    sides = {"forward": sorted(set(sweep.reference))} | ({"swapped": others} if sweep.swap else {})
    for side in sweep.reference, others:
        require(recipes.types_in(task.census, side), f"{', '.join(side)} has no labelled cell.")
    return sides


def _with_labels(labels: Labels, run: Run) -> Run:
    return replace(run, labels=labels) if run.labels else run


def _with_parameter(name: str, value: Any, run: Run) -> Run:
    if name == "dimensions":
        require(str(value).isdigit() and int(value) > 1, f"An embedding cannot have size {value}.")
        return replace(run, dimensions=int(value))
    if name not in run.parameters:
        return run
    return replace(run, parameters=run.method.parameters(run.parameters | {name: value}))


def _as_mapping(task: Task, reference: tuple[str, ...], run: Run) -> Run:
    """A method that takes labels gets the reference's, undamaged."""
    return replace(run, task=task, reference=reference, labels=run.labels and Labels())
