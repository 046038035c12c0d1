"""The command line of the benchmark."""

import argparse
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

from benchmarks import duels, everyday, suites, sweep
from benchmarks.chart import draw_chart
from benchmarks.contenders import NAMES, OURS
from benchmarks.datasets import Unavailable
from benchmarks.machine import Machine
from benchmarks.race import Race, Rules
from benchmarks.results import Comparison, Report
from benchmarks.storage import CACHE_VARIABLE
from benchmarks.tables import markdown
from benchmarks.workloads import WORKLOADS

SUITES = {
    "everyday": "the sizes that most users have, with their geometric mean (the default)",
    "workloads": "the large workloads against their targets",
    "sweep": "about 100 shapes, types and layouts, ending with those that we lose",
    "duels": "the other functions and commands, beside what a user would otherwise run",
    "scaling": "time and memory at n and 10n rows",
    "startup": "whole scripts against scikit-learn's, and the first run's compile time",
    "gpu": "tensors on a CUDA device, beside PyTorch's own routines",
    "planner": "fit the planner's rates, or with --regret judge its choices",
    "render": "the table or chart of a saved run",
}


def main(arguments: Sequence[str]) -> None:
    if not arguments or arguments[0] not in (*SUITES, "-h", "--help"):
        arguments = ["everyday", *arguments]
    parser = _parser()
    options = parser.parse_args(arguments)
    if options.suite == "planner":
        from benchmarks import planner

        return planner.judge_plans(options.seed) if options.regret else planner.fit_rates()
    try:
        report = Report.load(options.saved) if options.suite == "render" else _run(options)
        if options.markdown:
            print(f"\n{markdown(report)}")
        if options.chart:
            draw_chart(report, options.chart)
    except (Unavailable, ValueError, OSError) as error:
        parser.exit(1, f"{error}\n")
    except KeyboardInterrupt:
        parser.exit(130, "Interrupted.\n")


def _run(options: argparse.Namespace) -> Report:
    report = Report(Machine.measure(), [])
    print(f"{report.machine.describe()}\n", flush=True)
    rules = {"sweep": sweep.RULES, "everyday": everyday.RULES}.get(options.suite, Rules())
    with Race(report.machine, rules, options.only) as race:
        for comparison in _comparisons(race, options):
            report.comparisons.append(comparison)
            if options.json:  # Saved as it grows, so that an interrupted run is not lost.
                report.save(options.json)
    return report


def _comparisons(race: Race, options: argparse.Namespace) -> Iterator[Comparison]:
    match options.suite:
        case "everyday":
            return everyday.run_everyday(race, options.match)
        case "sweep":
            return sweep.run_sweep(race, options.seed, options.match)
        case "duels":
            return duels.run_duels(options.match)
        case "scaling":
            return suites.run_scaling(race)
        case "startup":
            return suites.run_startup(race)
        case "gpu":
            return suites.run_gpu(race, options.names or suites.GPU_WORKLOADS, options.device)
        case _:
            return suites.run_workloads(race, options.names or list(WORKLOADS))


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="python -m benchmarks",
        description="Time, error and memory of eigenlens beside every installed peer.",
        epilog=f"Inputs are cached in ~/.cache/eigenlens-benchmarks, or in ${CACHE_VARIABLE}.",
    )
    subparsers = parser.add_subparsers(dest="suite")
    commands = {name: subparsers.add_parser(name, help=text) for name, text in SUITES.items()}
    default_contenders = {
        "sweep": sweep.CONTENDERS,
        "everyday": everyday.CONTENDERS,
        "scaling": {OURS},
    }
    for name, command in commands.items():
        if name == "planner":
            command.add_argument("--regret", action="store_true", help="time every route")
            continue
        command.add_argument("--markdown", action="store_true", help="print a Markdown table")
        command.add_argument("--chart", type=Path, metavar="FILE", help="draw the ratios")
        if name == "render":
            command.add_argument("saved", type=Path, help="a file written by --json")
            continue
        command.add_argument("--json", type=Path, metavar="FILE", help="save the results")
        command.add_argument(
            "--only",
            type=lambda text: [_one_of(NAMES, name) for name in text.split(",")],
            default=default_contenders.get(name, NAMES),
            metavar="NAME,...",
            help=f"contenders, from: {', '.join(sorted(NAMES))}",
        )
    for name, choices in (("workloads", WORKLOADS), ("gpu", suites.GPU_WORKLOADS)):
        commands[name].add_argument(
            "names",
            nargs="*",
            type=lambda text, choices=choices: _one_of(choices, text),
            metavar="WORKLOAD",
            help=", ".join(choices),
        )
    for name in ("everyday", "sweep", "duels"):
        commands[name].add_argument("--match", default="", help="only labels that hold this text")
    for name in ("sweep", "planner"):
        commands[name].add_argument("--seed", type=int, default=0, help="draw other cells")
    commands["gpu"].add_argument("--device", default="cuda", help="cuda, cuda:N or cpu")
    return parser


def _one_of(choices: Collection[str], name: str) -> str:
    if name not in choices:
        raise argparse.ArgumentTypeError(f"{name!r} is not one of {', '.join(sorted(choices))}")
    return name
