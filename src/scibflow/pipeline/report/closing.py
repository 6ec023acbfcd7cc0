"""The last lines that the workflow prints: what won, and what failed."""

import pandas as pd

from scibflow.metrics.catalog import FAILED, NOT_RUN
from scibflow.pipeline.planning.plan import Plan
from scibflow.pipeline.report.tables import collect
from scibflow.pipeline.report.write import write_report
from scibflow.results.folder import distinct_failures
from scibflow.results.verdict import Verdict


def closing_lines(plan: Plan, verdicts: list[Verdict]) -> list[str]:
    results = verdicts[0].results
    lines = list(plan.notices)
    for verdict in verdicts:
        about = results.provenance["datasets"][verdict.dataset]
        lines.append(f"{verdict.dataset}: {about['summary']}")
        lines += [f"  {note}" for note in about["notes"]]
        lines.append(f"  {verdict.headline()}. {verdict.how_sure()}")
    return [*lines, f"Report: {plan.layout.page}", *_failures(results.runs)]


def report_after_failure(plan: Plan) -> list[str]:
    """Report on the runs that finished. Say what failed even if no report can be written."""
    try:
        verdicts = write_report(plan, threads=1)
    except Exception as error:
        failures = _failures(collect(plan).runs)
        return [*failures, f"Failed: the report: {type(error).__name__}: {error}"]
    lines = closing_lines(plan, verdicts)
    step = plan.layout.report_step
    # The report's job starts only if no run fails, so otherwise its record is an old one.
    no_run_failed = (verdicts[0].results.runs["status"] != FAILED).all()
    if no_run_failed and (cause := step.cause_of_failure()):
        lines.append(f"Failed: the report's job: {cause} (log: {step.log})")
    return lines


def _failures(runs: pd.DataFrame) -> list[str]:
    lines = []
    if n_not_run := (runs["status"] == NOT_RUN).sum():
        lines.append(f"The ranking is incomplete: {n_not_run} runs have not been made.")
    for run in distinct_failures(runs).itertuples():
        lines.append(f"Failed: {run.method} on {run.dataset}: {run.reason} (log: {run.log})")
    return lines
