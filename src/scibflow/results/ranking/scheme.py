"""The choices that turn raw scores into a ranking."""

from __future__ import annotations

from typing import Any, NamedTuple, get_args

from scibflow.core.errors import require, require_choice
from scibflow.metrics.catalog import Panel, Rescaling, Rules, as_panel


class Scheme(NamedTuple):
    """How raw scores become ranks. The fields are the config's keys of the same names.

    Attributes
    ----------
    panel
        The metrics that count.
    rules
        "published" is scIB's procedure. "fair" ranks all variants on the same metrics, in
        versions that a handful of cells cannot tip, and counts a failed metric as the worst score.
    rescale
        What sets each metric's range: a "fixed" scale, the "rivals" (all but the controls), or the
        "controls" and the unintegrated data. With "none", raw values are weighed. None leaves the
        choice to the rules.
    batch_weight
        The batch score's weight in the overall score. The bio score has the rest.
    """

    panel: Panel = as_panel("scib")
    rules: Rules = "fair"
    rescale: Rescaling | None = None
    batch_weight: float = 0.4

    @property
    def rescaling(self) -> Rescaling:
        """The rescaling in force."""
        return self.rescale or ("rivals" if self.rules == "published" else "fixed")

    def but(self, **changes: Any) -> Scheme:
        """Return a checked copy with some fields changed. A built-in panel may be named."""
        for key in changes:
            require_choice("ranking option", key, self._fields)
        new = self._replace(**changes)
        require_choice("rule set", new.rules, get_args(Rules))
        require_choice("rescaling", new.rescaling, get_args(Rescaling))
        require(0 <= new.batch_weight <= 1, "`batch_weight` must be between 0 and 1.")
        return new._replace(panel=as_panel(new.panel))


def available_rescalings(*, has_controls: bool) -> list[Rescaling]:
    """Return the rescalings that a study's runs allow, in the order in which they are shown."""
    rescalings: list[Rescaling] = ["fixed", "rivals", "none"]
    if has_controls:
        rescalings.append("controls")
    return rescalings
