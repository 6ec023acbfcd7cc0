"""What the methods, the metrics and the workflow share."""
