"""The `scibflow` command: the same Snakefile, from anywhere."""

import argparse
import os
import shutil
import sys
from pathlib import Path
from typing import Any

import yaml

from scibflow.core.errors import InputError, require
from scibflow.pipeline.settings.files import DEMO, WORKFLOW, read_config
from scibflow.pipeline.storage.naming import digest

STARTER_FILES = {"config/config.yaml": "config.yaml", "slurm/config.yaml": "slurm/config.yaml"}
DATASET_OPTIONS = {
    "batch_key": "the column of batches",
    "label_key": "the column of cell types",
    "condition_key": "a column of biology that must survive",
    "metadata": "a table with more columns for the cells",
    "max_cells": "run a pilot on this many cells",
}
CONFIG_OPTIONS = {
    "methods": "names, separated by commas",
    "seeds": "numbers, separated by commas",
    "outdir": "where to write (default: results)",
}


def main() -> None:
    parser = _parser()
    options, rest = parser.parse_known_args()
    # A word after one of Snakemake's options is that option's value, so the files come before.
    data = []
    while options.command in ("run", "check") and rest and not rest[0].startswith("-"):
        data.append(rest.pop(0))
    if rest and options.command != "run":
        parser.error(f"unrecognized arguments: {' '.join(rest)}")
    try:
        if options.command == "init":
            _init(options.directory)
        elif options.command == "export":
            from scibflow.cli.export import export

            print(export(**{key: v for key, v in vars(options).items() if key != "command"}))
        elif options.command == "check":
            from scibflow.cli.check import check

            print(check(*_config(options, data)))
        else:
            _run(*_config(options, data), rest)
    except (InputError, OSError) as error:
        sys.exit(f"scibflow {options.command}: {error}")


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "scibflow", description="Rank single-cell integration methods."
    )
    commands = parser.add_subparsers(dest="command", required=True)
    for name, purpose, more in (
        ("run", "run the benchmark", " [any snakemake option]"),
        ("check", "say what was found in the data, and what would run", ""),
    ):
        command = commands.add_parser(
            name,
            help=purpose,
            usage=f"scibflow {name} [DATA ...] [options]{more}",
            description=f"{purpose.capitalize()}: on DATA, on a config's datasets, or on the demo.",
            allow_abbrev=False,
        )
        command.add_argument(
            "--config", "--configfile", type=Path, help="a config, in place of DATA"
        )
        for key, text in (DATASET_OPTIONS | CONFIG_OPTIONS).items():
            option = f"--{key.replace('_', '-')}"
            if key in ("batch_key", "label_key"):
                command.add_argument(option, action="append", help=f"{text}; repeat it for several")
            else:
                command.add_argument(option, help=text)
    export = commands.add_parser("export", help="write a run's embedding into a copy of the data")
    export.add_argument("out", type=Path, metavar="OUT.h5ad", help="a file that does not exist yet")
    export.add_argument(
        "--results", "--outdir", type=Path, default="results", help="the results folder"
    )
    export.add_argument("--dataset", help="needed if there are several")
    export.add_argument("--method", help="default: the best without labels")
    for key in "features", "scaling", "output":
        export.add_argument(f"--{key}", help="default: the method's best")
    export.add_argument("--seed", type=int, help="default: the first")
    init = commands.add_parser("init", help="write a commented config and a Slurm profile")
    init.add_argument("directory", type=Path)
    return parser


def _config(options: argparse.Namespace, data: list[str]) -> tuple[list[Path], dict[str, Any]]:
    """Return the config files, and the settings that the options lay over them."""
    given = {key: value for key, value in vars(options).items() if value is not None}
    dataset = {key: given[key] for key in DATASET_OPTIONS if key in given}
    settings = {key: given[key] for key in CONFIG_OPTIONS if key in given}
    require(not (data and options.config), "Give DATA or --config, not both.")
    require(data or not dataset, "The options for columns go with DATA, which comes first.")
    if not data:
        read_config(options.config or DEMO)  # Snakemake would answer a bad one with a traceback
        return [options.config or DEMO], settings
    name = Path(data[0]).stem if len(data) == 1 else "data"
    # Whole paths, as Snakemake may be told to work in another folder.
    dataset["file"] = [str(Path(path).expanduser().absolute()) for path in data]
    return [], settings | {"datasets": {name: dataset}}


def _run(files: list[Path], settings: dict[str, Any], rest: list[str]) -> None:
    if settings:
        # In a file, as Snakemake's `--config` would turn numbers and names into other types.
        files.append(Path(".snakemake", f"options-{digest(settings)}.yaml"))
        files[-1].parent.mkdir(exist_ok=True)
        files[-1].write_text(yaml.safe_dump(settings))
    remote = any(word.startswith(("--profile", "--executor")) for word in rest)
    cores = [] if remote else ["--cores", "all"]
    command = ["-m", "snakemake", "--snakefile", WORKFLOW / "Snakefile", "--configfile", *files]
    os.execv(sys.executable, [sys.executable, *map(str, command), *cores, *rest])


def _init(directory: Path) -> None:
    for name in STARTER_FILES.values():
        require(
            not (directory / name).exists(), f"{directory / name} exists, and was left as it is."
        )
    for source, name in STARTER_FILES.items():
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(WORKFLOW / source, directory / name)
    print(f"Edit {directory / 'config.yaml'}, then run `scibflow run --config config.yaml` there.")
