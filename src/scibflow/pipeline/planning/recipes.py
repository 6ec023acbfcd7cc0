"""How many cells of each batch and type an imbalance recipe keeps."""

from collections.abc import Iterable
from dataclasses import replace
from random import Random

from scibflow.core.errors import require, require_choice
from scibflow.pipeline.records import Census, Cut, Task


def types_in(census: Census, batches: Iterable[str] | None = None) -> list[str]:
    wanted = None if batches is None else set(batches)
    present = (key for key, size in census.items() if size)
    return sorted({label for batch, label in present if label and (not wanted or batch in wanted)})


def balanced(census: Census, size: int) -> Census:
    batches = {batch for batch, _ in census}
    common = [
        label
        for label in types_in(census)
        if all(census.get((batch, label), 0) >= size for batch in batches)
    ]
    require(len(common) > 1, f"Fewer than two types have {size} cells in every batch.")
    return {(batch, label): size * (label in common) for batch, label in census}


def cut_down(census: Census, batches: list[str], label: str, share: float) -> Census:
    """Keep a share of one type in some batches; any share above 0 keeps a cell."""
    for batch in batches:
        require_choice("batch", batch, sorted({batch for batch, _ in census}))
    require_choice(f"type in {', '.join(batches)} called", label, types_in(census, batches))
    groups = [(batch, label) for batch in batches if census.get((batch, label))]
    return census | {group: max(round(share * census[group]), int(share > 0)) for group in groups}


def without_types(census: Census, count: int, seed: int) -> Census:
    """Drop random types from each batch. Under one seed, a higher count drops the same and more."""
    census = dict(census)
    for batch in sorted({batch for batch, _ in census}):
        types = types_in(census, [batch])
        require(
            count < len(types) or not types,
            f"The batch {batch!r} has {len(types)} types, so it cannot lose {count}.",
        )
        Random(f"{seed} {batch}").shuffle(types)
        census |= {(batch, label): 0 for label in types[:count]}
    return census


def cut_task(task: Task, census: Census, seed: int) -> Task:
    """Return the task with only those cells. A cut that leaves nothing to chance has no seed."""
    kept = tuple(
        (*group, size) for group, size in sorted(census.items()) if size < task.census[group]
    )
    if not kept:
        return task
    cut = replace(task, cut=Cut(kept, seed if any(size for *_, size in kept) else 0))
    require(len(cut.batch_sizes) == len(task.batch_sizes), "It would leave a batch with no cells.")
    require(len(types_in(census)) > 1, "It would leave fewer than two types.")
    return cut
