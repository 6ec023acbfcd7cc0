"""The answer for one dataset, in plain words computed from its scores."""

from scibflow.results.verdict.answer import Verdict
from scibflow.results.verdict.cautions import cautions, confounding
from scibflow.results.verdict.wording import describe, listed

__all__ = ["Verdict", "cautions", "confounding", "describe", "listed"]
