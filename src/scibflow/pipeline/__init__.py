"""The workflow's logic: config -> plan -> task -> run -> scores -> report.

`config`, `manifest`, `plan` and `resources` are read whenever Snakemake starts, so they import
nothing heavy.
"""
