"""The command of the rule `integrate`: LAUNCH_FILE BUNDLE THREADS LOG."""

import signal
import sys
from pathlib import Path

from scibflow.pipeline.planning.launch import Launch
from scibflow.pipeline.running.bundle_job import run_bundle
from scibflow.pipeline.running.recording import limit_threads

launch_file, bundle_id, threads, log = sys.argv[1:]
limit_threads(int(threads))
# Slurm ends a job with this signal. Exiting lets the running step record that it was stopped.
signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))

launch = Launch.read(launch_file)
failures = "\n".join(run_bundle(launch.plan.bundles_by_id[bundle_id], launch, int(threads)))
Path(log).write_text(failures, encoding="utf-8")
if failures:
    sys.exit(failures)
