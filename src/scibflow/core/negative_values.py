"""Refusing z-scored expression where it would meet data that was not z-scored."""

from scipy import sparse

from scibflow.core.errors import require


def has_negative_values(values: sparse.csr_array | sparse.csr_matrix) -> bool:
    """Tell whether any value is below zero, as in z-scores but not in log-normalised counts."""
    return bool(values.data.min(initial=0) < 0)


def refuse_negative_values(values: sparse.csr_array | sparse.csr_matrix, *, unlike: str) -> None:
    """Raise an `InputError` for negative values; `unlike` names the data that has none."""
    require(
        not has_negative_values(values),
        f"The expression has negative values, unlike {unlike}. "
        "Give the log-normalised values, from before scaling.",
    )
