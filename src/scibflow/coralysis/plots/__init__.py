"""Figures of a trained Coralysis, and of a query that was mapped onto one."""
