"""Writing the report, after a failure too."""

from dataclasses import replace
from pathlib import Path

import pandas as pd

from scibflow.metrics.catalog import FAILED, NOT_RUN
from scibflow.pipeline import store
from scibflow.pipeline.planning.plan import Plan
from scibflow.pipeline.report.figures import draw_all
from scibflow.pipeline.report.methods_text import provenance
from scibflow.pipeline.report.page import write_page
from scibflow.pipeline.report.scib_table import in_scib_layout
from scibflow.pipeline.report.tables import collect
from scibflow.pipeline.report.umaps import umaps
from scibflow.pipeline.running.logs import cause_of_failure
from scibflow.results.folder import FILES, Results, write_table
from scibflow.results.ranking import Scheme, rank_across, rank_sweep
from scibflow.results.verdict import Verdict

FIGURE_LIST = ".done/figures.json"


def write_report(plan: Plan, threads: int) -> str:
    """Write the tables, figures and page, and return a few lines on what won and what failed."""
    root, config = plan.layout.root, plan.config
    for stamp in plan.layout.stamp("*").parent.glob(plan.layout.stamp("*").name):
        stamp.unlink()
    scheme = Scheme(
        config.all_panels[config.panel], config.rules, config.rescale, config.batch_weight
    )
    results = Results(**collect(plan, scheme), provenance=provenance(plan), scheme=scheme)
    results = replace(results, umaps=umaps(plan, results, threads))
    for name, file in FILES.items():
        write_table(getattr(results, name), root / file)
    store.write_json(results.provenance, root / "provenance.json")
    verdicts = [Verdict(results, dataset) for dataset in results.datasets]
    for file, table in _derived_tables(results, verdicts).items():
        write_table(table, root / file)
    figures = draw_all(results, root / "figures", threads)
    _remove_earlier_figures(root, [drawing.stem for drawing in figures])
    write_page(results, verdicts, figures, root)
    return _closing_lines(results, verdicts, root)


def write_after_failure(plan: Plan) -> str:
    """Return what failed even if no report can be written, as on a full disk."""
    try:
        lines = write_report(plan, threads=1)
    except Exception as error:
        runs = collect(plan, Scheme())["runs"]
        return "\n".join([*_failures(runs), f"Failed: the report: {type(error).__name__}: {error}"])
    cause = cause_of_failure(log := plan.layout.log("report", "report"))
    return (
        lines
        if "\nFailed: " in lines or not cause
        else f"{lines}\nFailed: the report's job: {cause} (log: {log})"
    )


def _derived_tables(results: Results, verdicts: list[Verdict]) -> dict[str, pd.DataFrame]:
    rankings = [results.but(panel=panel).ranking() for panel in results.panels]
    sweeps = [
        rank_sweep(rows)
        .assign(dataset=dataset, name=name)
        .set_index(["dataset", "name"])
        .reset_index()
        for (dataset, name), rows in results.sweeps.groupby(["dataset", "name"], sort=False)
    ]
    checks = pd.concat({v.dataset: v.checks for v in verdicts}, names=["dataset"]).reset_index(0)
    return {
        "ranking.tsv": pd.concat(rankings),
        "ranking_across.tsv": pd.concat(map(rank_across, rankings)),
        "robustness.tsv": checks,
        "sweep_ranking.tsv": pd.concat(sweeps or [pd.DataFrame(columns=["dataset", "name"])]),
        "metrics.csv": in_scib_layout(results.scores),
    }


def _remove_earlier_figures(root: Path, stems: list[str]) -> None:
    """Remove what an earlier report drew and this one does not; the user's own files stay."""
    record = root / FIGURE_LIST
    earlier = store.read_json(record)["stems"] if record.exists() else []
    for stem in set(earlier) - set(stems):
        for suffix in "png", "pdf":
            (root / "figures" / f"{stem}.{suffix}").unlink(missing_ok=True)
    store.write_json({"stems": stems}, record)


def _closing_lines(results: Results, verdicts: list[Verdict], root: Path) -> str:
    lines = list(results.provenance["notices"])
    for verdict in verdicts:
        about = results.provenance["datasets"][verdict.dataset]
        lines.append(f"{verdict.dataset}: {about['summary']}")
        lines += [
            f"  {line}" for line in [*about["notes"], f"{verdict.headline()}. {verdict.how_sure()}"]
        ]
    return "\n".join([*lines, f"Report: {root / 'report.html'}", *_failures(results.runs)])


def _failures(runs: pd.DataFrame) -> list[str]:
    failed = runs[runs["status"] == FAILED].drop_duplicates(["dataset", "method", "reason"])
    lines = [
        f"Failed: {r.method} on {r.dataset}: {r.reason} (log: {r.log})" for r in failed.itertuples()
    ]
    unrun = (runs["status"] == NOT_RUN).sum()
    return [f"The ranking is incomplete: {unrun} runs have not been made."] * bool(unrun) + lines
