"""The `scibflow` command: the same Snakefile, from anywhere."""

import argparse
import os
import shutil
import sys
from pathlib import Path

import yaml

from scibflow.pipeline.naming import digest

PACKAGE = Path(__file__).parent
# A wheel carries the workflow inside the package; a checkout has it at its root.
WORKFLOW = PACKAGE / "bundled" if (PACKAGE / "bundled").is_dir() else PACKAGE.parents[1]
STARTER_FILES = {"config/config.yaml": "config.yaml", "slurm/config.yaml": "slurm/config.yaml"}


def main() -> None:
    parser = argparse.ArgumentParser(
        "scibflow", description="Rank single-cell integration methods."
    )
    commands = parser.add_subparsers(dest="command", required=True)
    run = commands.add_parser(
        "run",
        help="run the benchmark",
        usage="scibflow run [DATA.h5ad] [options] [any snakemake option]",
        description="Run the benchmark on one file, on a config's datasets, or else on the demo.",
        allow_abbrev=False,
    )
    run.add_argument("--batch-key", help="the file's obs column of batches")
    run.add_argument("--label-key", help="the file's obs column of cell types")
    run.add_argument(
        "--config", "--configfile", type=Path, help="a config file, in place of DATA.h5ad"
    )
    run.add_argument("--methods", help="names, separated by commas")
    run.add_argument("--seeds", help="numbers, separated by commas")
    run.add_argument("--outdir", help="where to write (default: results)")
    init = commands.add_parser("init", help="write a commented config and a Slurm profile")
    init.add_argument("directory", type=Path)

    options, rest = parser.parse_known_args()
    if options.command == "run":
        _run(run, options, rest)
    elif rest:
        init.error(f"unrecognized arguments: {' '.join(rest)}")
    else:
        _init(init, options.directory)


def _run(parser: argparse.ArgumentParser, options: argparse.Namespace, rest: list[str]) -> None:
    # A word after one of Snakemake's options is that option's value, so the file comes before.
    data = Path(rest.pop(0)) if rest and not rest[0].startswith("-") else None
    keys = {"batch_key": options.batch_key, "label_key": options.label_key}
    complete = data and all(keys.values()) and not options.config
    if (data or any(keys.values())) and not complete:
        parser.error("give DATA.h5ad with --batch-key and --label-key, or else --config")
    if options.config and not options.config.is_file():
        parser.error(f"there is no config file {options.config}")

    chosen = {key: value for key in ("methods", "seeds", "outdir") if (value := vars(options)[key])}
    if data:
        chosen["datasets"] = {data.stem: {"file": str(data.expanduser().absolute()), **keys}}
    files = [] if data else [options.config or WORKFLOW / "config" / "config.yaml"]
    if chosen:
        files.append(_saved(chosen))
    command = ["-m", "snakemake", "--snakefile", WORKFLOW / "Snakefile", "--configfile", *files]
    os.execv(sys.executable, [sys.executable, *command, "--cores", "all", *rest])


def _saved(settings: dict[str, object]) -> Path:
    """Write the options to a file that cluster jobs can read too."""
    path = Path(".snakemake", f"options-{digest(settings)}.yaml")
    path.parent.mkdir(exist_ok=True)
    path.write_text(yaml.safe_dump(settings))
    return path


def _init(parser: argparse.ArgumentParser, directory: Path) -> None:
    for name in STARTER_FILES.values():
        if (directory / name).exists():
            parser.error(f"{directory / name} exists, and was left as it is")
    for source, name in STARTER_FILES.items():
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(WORKFLOW / source, directory / name)
    print(f"Edit {directory / 'config.yaml'}, then run `scibflow run --config config.yaml` there.")
