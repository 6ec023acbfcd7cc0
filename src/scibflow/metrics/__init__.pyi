from .catalog import METRICS, PANELS, Panel
from .scoring import score

__all__ = ["METRICS", "PANELS", "Panel", "score"]
