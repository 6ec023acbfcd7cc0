"""How many cells of each batch and type the imbalance sweeps keep."""

from collections.abc import Collection
from dataclasses import replace
from random import Random

from scibflow.core.errors import require, require_choice
from scibflow.pipeline.records.task import CellCounts, Subsample, Task


def types_in(counts: CellCounts, batches: Collection[str] | None = None) -> list[str]:
    """Return the types that have cells in those batches, or in any."""
    present = [(batch, label) for (batch, label), size in counts.items() if size and label]
    return sorted({label for batch, label in present if batches is None or batch in batches})


def balanced(counts: CellCounts, size: int) -> CellCounts:
    """Keep `size` cells of each type in each batch, and none of a type that has fewer in any."""
    batches = _batches(counts)
    common = [
        label
        for label in types_in(counts)
        if all(counts.get((batch, label), 0) >= size for batch in batches)
    ]
    require(len(common) > 1, f"Fewer than two types have {size} cells in every batch.")
    return {(batch, label): size if label in common else 0 for batch, label in counts}


def downsampled(counts: CellCounts, batches: list[str], label: str, share: float) -> CellCounts:
    """Keep a share of one type in some batches. Any share above 0 keeps a cell."""
    for batch in batches:
        require_choice("batch", batch, _batches(counts))
    require_choice(f"type in {', '.join(batches)} called", label, types_in(counts, batches))
    fewest = 1 if share > 0 else 0
    groups = [(batch, label) for batch in batches if counts.get((batch, label))]
    return counts | {group: max(round(share * counts[group]), fewest) for group in groups}


def without_types(counts: CellCounts, n_types: int, seed: int) -> CellCounts:
    """Drop random types from each batch. Under one seed, a higher count drops the same and more."""
    counts = dict(counts)
    for batch in _batches(counts):
        types = types_in(counts, [batch])
        require(
            n_types < len(types) or not types,
            f"The batch {batch!r} has {len(types)} types, so it cannot lose {n_types}.",
        )
        Random(f"{seed} {batch}").shuffle(types)
        counts |= {(batch, label): 0 for label in types[:n_types]}
    return counts


def subsampled_task(task: Task, counts: CellCounts, seed: int) -> Task:
    """Return the task with only that many cells of each batch and type."""
    kept = tuple(
        (batch, label, size)
        for (batch, label), size in sorted(counts.items())
        if size < task.cell_counts[batch, label]
    )
    if not kept:
        return task
    # Removing whole groups leaves nothing to chance, so all seeds share that task.
    is_random = any(size for _, _, size in kept)
    smaller = replace(task, subsample=Subsample(kept, seed if is_random else 0))
    require(
        len(smaller.batch_sizes) == len(task.batch_sizes), "It would leave a batch with no cells."
    )
    require(len(types_in(counts)) > 1, "It would leave fewer than two types.")
    return smaller


def _batches(counts: CellCounts) -> list[str]:
    return sorted({batch for batch, _ in counts})
