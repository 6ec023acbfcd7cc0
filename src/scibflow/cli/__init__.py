"""The `scibflow` command, which runs the Snakefile from any folder.

Each subcommand imports what it needs only when it runs, so that `--help` answers at once.
"""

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

# What `init` copies: each file's path in the workflow, and in the user's folder.
STARTER_FILES = {"config/config.yaml": "config.yaml", "slurm/config.yaml": "slurm/config.yaml"}
# Options that set a key of the dataset, or of the config, each with its help.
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
    """Run the subcommand on the command line. Bad input ends with a message and no traceback."""
    options, data_paths, snakemake_arguments = _parse_command_line()
    try:
        if options.command == "init":
            _init(options.directory)
        elif options.command == "export":
            from scibflow.cli.export import export

            keywords = {key: value for key, value in vars(options).items() if key != "command"}
            print(export(**keywords))
        elif options.command == "check":
            from scibflow.cli.check import check

            config_files, overrides = _config(options, data_paths)
            print(check(config_files, overrides))
        else:
            config_files, overrides = _config(options, data_paths)
            _run(config_files, overrides, snakemake_arguments)
    except (InputError, OSError) as error:
        sys.exit(f"scibflow {options.command}: {error}")


def _parse_command_line() -> tuple[argparse.Namespace, list[str], list[str]]:
    """Return scibflow's options, the paths given as DATA, and the arguments left for Snakemake."""
    parser = _parser()
    options, rest = parser.parse_known_args()
    data_paths = []
    if options.command in ("run", "check"):
        # A word after one of Snakemake's options is that option's value, so the files come before.
        while rest and not rest[0].startswith("-"):
            data_paths.append(rest.pop(0))
    if rest and options.command != "run":
        parser.error(f"unrecognized arguments: {' '.join(rest)}")
    return options, data_paths, rest


def _parser() -> argparse.ArgumentParser:
    """Return the parser of every subcommand. DATA is not in it, but among what it leaves over."""
    parser = argparse.ArgumentParser(
        "scibflow", description="Rank single-cell integration methods."
    )
    commands = parser.add_subparsers(dest="command", required=True)
    for name, purpose, usage_ending in (
        ("run", "run the benchmark", " [any snakemake option]"),
        ("check", "say what was found in the data, and what would run", ""),
    ):
        command = commands.add_parser(
            name,
            help=purpose,
            usage=f"scibflow {name} [DATA ...] [options]{usage_ending}",
            description=f"{purpose.capitalize()}: on DATA, on a config's datasets, or on the demo.",
            allow_abbrev=False,
        )
        _add_config_options(command)
    export = commands.add_parser("export", help="write a run's embedding into a copy of the data")
    _add_export_options(export)
    init = commands.add_parser("init", help="write a commented config and a Slurm profile")
    init.add_argument("directory", type=Path)
    return parser


def _add_config_options(command: argparse.ArgumentParser) -> None:
    """Add the options that `run` and `check` share."""
    command.add_argument("--config", "--configfile", type=Path, help="a config, in place of DATA")
    for key, text in (DATASET_OPTIONS | CONFIG_OPTIONS).items():
        option = f"--{key.replace('_', '-')}"
        if key in ("batch_key", "label_key"):
            command.add_argument(option, action="append", help=f"{text}; repeat it for several")
        else:
            command.add_argument(option, help=text)


def _add_export_options(export: argparse.ArgumentParser) -> None:
    export.add_argument("out", type=Path, metavar="OUT.h5ad", help="a file that does not exist yet")
    export.add_argument(
        "--results", "--outdir", type=Path, default="results", help="the results folder"
    )
    export.add_argument("--dataset", help="needed if there are several")
    export.add_argument("--method", help="default: the one that the verdict names")
    for key in "features", "scaling", "output":
        export.add_argument(f"--{key}", help="default: the method's best")
    export.add_argument("--seed", type=int, help="default: the first")


def _config(
    options: argparse.Namespace, data_paths: list[str]
) -> tuple[list[Path], dict[str, Any]]:
    """Return the config files, and the settings from the command line that override them."""
    given = {key: value for key, value in vars(options).items() if value is not None}
    dataset = {key: given[key] for key in DATASET_OPTIONS if key in given}
    overrides = {key: given[key] for key in CONFIG_OPTIONS if key in given}
    if not data_paths:
        require(not dataset, "The options for columns go with DATA, which comes first.")
        config_file = options.config or DEMO
        read_config(config_file)  # Snakemake would answer a bad one with a traceback
        return [config_file], overrides

    require(not options.config, "Give DATA or --config, not both.")
    name = Path(data_paths[0]).stem if len(data_paths) == 1 else "data"
    # Whole paths, as Snakemake may be told to work in another folder.
    dataset["file"] = [str(Path(path).expanduser().absolute()) for path in data_paths]
    return [], overrides | {"datasets": {name: dataset}}


def _run(config_files: list[Path], overrides: dict[str, Any], arguments: list[str]) -> None:
    """Replace this process with Snakemake, which gets the config and the user's `arguments`."""
    if overrides:
        # In a file, as Snakemake's `--config` would turn numbers and names into other types.
        overrides_file = Path(".snakemake", f"options-{digest(overrides)}.yaml")
        overrides_file.parent.mkdir(exist_ok=True)
        overrides_file.write_text(yaml.safe_dump(overrides))
        config_files = [*config_files, overrides_file]
    command = [sys.executable, "-m", "snakemake", "--snakefile", str(WORKFLOW / "Snakefile")]
    command += ["--configfile", *map(str, config_files)]
    is_remote = any(word.startswith(("--profile", "--executor")) for word in arguments)
    if not is_remote:
        command += ["--cores", "all"]
    os.execv(sys.executable, [*command, *arguments])


def _init(directory: Path) -> None:
    """Copy the starter files into a folder, or none of them if any is already there."""
    copies = {WORKFLOW / source: directory / name for source, name in STARTER_FILES.items()}
    for copy in copies.values():
        require(not copy.exists(), f"{copy} exists, and was left as it is.")
    for source, copy in copies.items():
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(source, copy)
    print(f"Edit {directory / 'config.yaml'}, then run `scibflow run --config config.yaml` there.")
