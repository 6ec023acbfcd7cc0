"""The computations behind the metrics."""
