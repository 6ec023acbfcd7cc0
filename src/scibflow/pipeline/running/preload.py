"""What a job does once, in the process that all its steps are forked from."""

import gc

from numba.core.registry import cpu_target

import scibflow.pipeline.running.steps  # noqa: F401

# Numba would otherwise set itself up in every step, on loading the first kernel.
cpu_target.target_context.refresh()
# Nor need each step's garbage collector walk, and so copy, all that has been imported.
gc.freeze()
