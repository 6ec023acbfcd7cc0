"""The answer for one dataset, in plain words computed from its scores."""

from scibflow.verdict.answer import Verdict
from scibflow.verdict.cautions import cautions, confounding
from scibflow.verdict.wording import describe, listed

__all__ = ["Verdict", "cautions", "confounding", "describe", "listed"]
