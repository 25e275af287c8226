"""Flags that several commands take, and runner configs."""

import argparse
import tomllib
from pathlib import Path
from typing import TYPE_CHECKING, Any

import runner_configs
from mainloc_core.archive.options import FORMATS, ROLES, ReadOptions
from mainloc_core.errors import UsageError
from pipelines.command import Parser, number

if TYPE_CHECKING:
    from mainloc_core.model.choice import ModelChoice

CONFIGS = Path(runner_configs.__file__).parent


def add_model_flags(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("model")
    add = group.add_argument
    add("--model", default="default", help="default, accurate, paper or a model folder")
    add(
        "--read-below",
        type=number(float, 0, 1),
        metavar="P",
        help="accurate reads closely the articles whose quick answer is less sure than this",
    )
    add_device_flag(group)
    add("--aliases", metavar="FILE", help="your own names: rows of name,place or name,ignore")
    add("--outlets", metavar="FILE", help="where your outlets are: rows of outlet,place")
    add("--home", metavar="PLACE", help="where 我市 and 本省 are, if the outlet does not say")


def model_choice(flags: argparse.Namespace) -> "ModelChoice":
    from mainloc_core.gazetteer.own_names import OwnNames
    from mainloc_core.model.choice import ModelChoice

    own = OwnNames.read(flags.aliases, flags.outlets, flags.home)
    return ModelChoice.of(flags.model, flags.device, own, flags.read_below)


def add_device_flag(group: "argparse._ActionsContainer") -> None:
    group.add_argument(
        "--device",
        choices=("auto", "cpu", "cuda"),
        default="auto",
        help="auto takes a GPU where there is one",
    )


def add_reading_flags(parser: argparse.ArgumentParser) -> "argparse._ArgumentGroup":
    group = parser.add_argument_group(
        "reading",
        "Each is found by itself unless given. Columns go by name, or by position from 1. "
        "Several columns for the body are read in that order.",
    )
    group.add_argument("--format", choices=FORMATS)
    group.add_argument("--encoding", help="such as utf-8, gb18030 or big5")
    for role in ROLES:
        several: dict[str, Any] = {"nargs": "+", "action": "extend"} if role == "body" else {}
        group.add_argument(f"--{role}-column", metavar="COLUMN", **several)
    group.add_argument("--table", metavar="NAME", help="the SQLite table, or the sheet, to read")
    return group


def read_options(flags: argparse.Namespace) -> ReadOptions:
    columns = {f"{role}_column": getattr(flags, f"{role}_column") for role in ROLES}
    if bodies := columns["body_column"]:
        columns["body_column"] = bodies[0] if len(bodies) == 1 else tuple(bodies)
    kept = (name for names in getattr(flags, "keep_columns", ()) for name in names.split(","))
    distinct = tuple(dict.fromkeys(filter(None, kept)))
    return ReadOptions(
        flags.format, flags.encoding, keep_columns=distinct, table=flags.table, **columns
    )


def with_config(arguments: list[str]) -> list[str]:
    """Add the flags of any --config, but for those that are on the command line too."""
    parser = Parser(add_help=False)
    parser.add_argument("--config")
    name = parser.parse_known_args(arguments)[0].config
    if not name:
        return arguments
    given = {argument.partition("=")[0] for argument in arguments}
    added = [flag for flag in config_flags(name) if flag.partition("=")[0] not in given]
    return [*added, *arguments]


def config_flags(name: str) -> list[str]:
    shipped = CONFIGS / f"{name.removeprefix('runner_configs/').removesuffix('.toml')}.toml"
    path = next((path for path in (Path(name), Path(f"{name}.toml")) if path.is_file()), shipped)
    try:
        settings = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError) as error:
        names = ", ".join(sorted(config.stem for config in CONFIGS.glob("*.toml")))
        raise UsageError(f"--config {name}: {error}. Give a TOML file or one of {names}") from error
    return [
        f"--{flag}" if each is True else f"--{flag}={each}"
        for flag, value in settings.items()
        for each in (value if isinstance(value, list) else [value])
        if each is not False
    ]
