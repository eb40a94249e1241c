"""The `hideflow` command. Heavy imports wait until a command needs them."""

import argparse
import json
import sys
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path

from hideflow.errors import HideflowError
from hideflow.garbage import without_collection

INTERRUPTED = 130
# Each of these commands' modules adds its own arguments, and is loaded only when it is named.
SELF_DESCRIBING = {
    "init": "profile a table, and write a commented policy for it",
    "curve": "show the trade-off between leakage and distortion, to choose a budget from",
    "audit": "attack a release that any tool made",
    "rules": "list the association rules in baskets or a table, or their cloak zone",
    "patterns": "list the emerging patterns between the classes of a table",
    "subspaces": "list the groups of columns that depend on each other, ranked",
}
EPILOG = """\
A first release:
  hideflow init people.csv --private income    writes the policy, people.toml
  hideflow curve people.toml                   shows what each budget would cost
  hideflow run people.toml --draft             makes a draft and its report
  hideflow approve DRAFT --reason TEXT         makes the draft a release
  hideflow export RELEASE --recipient NAME     writes the folder to send

Exit codes: 0 done, 2 bad policy or input, 3 blocked by a gate or a failed
verification, 1 anything else."""


def main(arguments: Sequence[str] | None = None) -> int:
    is_program = arguments is None
    arguments = sys.argv[1:] if arguments is None else arguments
    with without_collection(for_good=is_program):
        options = _parser(arguments).parse_args(arguments or ["--help"])
    try:
        with without_collection(for_good=is_program):
            command = import_module(f"hideflow.cli.{options.command}")
        code: int = command.main(options)
    except HideflowError as error:
        return _fail(options, _as_typed(str(error), options), error.exit_code)
    except BrokenPipeError:  # as under `| head`
        return 1
    except OSError as error:
        return _fail(options, f"{error.strerror}: {error.filename}".removesuffix(": None"), 1)
    except KeyboardInterrupt:
        return _fail(options, "Interrupted.", INTERRUPTED)
    return code


def _as_typed(message: str, options: argparse.Namespace) -> str:
    """Without a policy there is no [read] section to put a key in."""
    if "[read]" in message and hasattr(options, "read") and not getattr(options, "policy", None):
        return f"{message} In this command, give a [read] key as --read KEY=VALUE."
    return message


def _fail(options: argparse.Namespace, message: str, code: int) -> int:
    print(f"hideflow: {message}", file=sys.stderr)
    if options.json:
        print(json.dumps({"status": "error", "error": message}))
    return code


def _parser(arguments: Sequence[str]) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="hideflow",
        description="Share a table without letting its recipients infer the private columns.",
        epilog=EPILOG,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action=_Version, nargs=0, help="print the version")
    _add_shared(parser, workspace=None, as_json=False)
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, purpose: str) -> argparse.ArgumentParser:
        added = commands.add_parser(name, help=purpose, description=purpose)
        # With no defaults here, these options work before the command as well as after it.
        _add_shared(added, workspace=argparse.SUPPRESS, as_json=argparse.SUPPRESS)
        return added

    command("demo", "make a whole release of generated census-like data, in ./hideflow-demo")
    for name, purpose in SELF_DESCRIBING.items():
        added = command(name, purpose)
        if name in arguments:
            import_module(f"hideflow.cli.{name}").add_arguments(added)
    run = command("run", "make, audit and publish the release that a policy describes")
    run.add_argument("policy", type=Path, help="a TOML policy file")
    run.add_argument("--draft", action="store_true", help="audit a candidate, and publish nothing")
    approve = command("approve", "publish a draft, and record who approved it and why")
    reject = command("reject", "delete a draft, and record who rejected it and why")
    for decide in (approve, reject):
        decide.add_argument("id", help="a draft's id")
        decide.add_argument("--reason", type=_words, metavar="TEXT", required=True, help="why")
        decide.add_argument("--by", type=_words, metavar="NAME", help="who (default: this user)")
    approve.add_argument(
        "--waive", type=_words, metavar="TEXT", help="why an inconclusive audit is acceptable"
    )
    export = command("export", "write a recipient's files, and record the delivery")
    export.add_argument("id", help="a release's id")
    export.add_argument("--recipient", metavar="NAME", required=True, help="as in the policy")
    export.add_argument(
        "--to", type=Path, metavar="DIR", help="a new or empty folder (default: ./ID-NAME)"
    )
    export.add_argument(
        "--policy", type=Path, metavar="FILE", help="the policy, if it has moved since the release"
    )
    log = command("log", "list the latest entries of the trail")
    log.add_argument("-n", "--last", type=_count, metavar="N", help="this many (default: 20)")
    log.add_argument("--all", action="store_true", help="every entry")
    log.add_argument("--openlineage", action="store_true", help="every run, as OpenLineage events")
    for name, purpose in (
        ("show", "print one entry of the trail, with its lineage"),
        ("reproduce", "build a release again, and compare the bytes"),
    ):
        command(name, purpose).add_argument("id", help="a release, a draft or an entry's number")
    verify = command("verify", "check the trail and its files, an evidence bundle, or a release")
    verify.add_argument(
        "file", type=Path, nargs="?", help="a bundle, or a release or its manifest or folder"
    )
    verify.add_argument("--public-key", metavar="HEX", help="the steward's public key")
    verify.add_argument(
        "--checkpoint",
        action="append",
        default=[],
        help="one held elsewhere: NUMBER:SHA256, a manifest or a bundle (repeatable)",
    )
    evidence = command("evidence", "write the trail as a bundle for an auditor")
    evidence.add_argument("file", type=Path, help="the file to write, such as evidence.jsonl")
    key = command("key", "print the public key that the trail is signed with")
    key.add_argument("--rotate", action="store_true", help="change to a new signing key first")
    prune = command("prune", "delete the source snapshots that are past the retention period")
    period = prune.add_mutually_exclusive_group()
    period.add_argument("--keep-days", type=_count, metavar="N", help="set the period, for good")
    period.add_argument("--keep-all", action="store_true", help="remove the period")
    erase = command("erase", "purge a person from the workspace, and keep them out of later runs")
    erase.add_argument(
        "person", help="a value of the policy's person column, or else of its id; - reads stdin"
    )
    erase.add_argument(
        "--policy",
        action="append",
        default=[],
        metavar="NAME",
        help="erase under this policy alone (repeatable)",
    )
    serve = command("serve", "run policies on their schedules and triggers, until stopped")
    serve.add_argument("policies", type=Path, nargs="+", metavar="POLICY", help="TOML policy files")
    return parser


def _count(text: str) -> int:
    if not text.isdecimal() or len(text) > 5:
        raise argparse.ArgumentTypeError("use a whole number from 0 to 99999")
    return int(text)


def _words(text: str) -> str:
    if not (words := " ".join(text.split())) or not words.isprintable():
        raise argparse.ArgumentTypeError("give some printable text, which the trail will keep")
    if words in ("TEXT", "NAME"):
        raise argparse.ArgumentTypeError(f"replace {words} with your own words, in quotes")
    return words


def _add_shared(parser: argparse.ArgumentParser, workspace: object, as_json: object) -> None:
    parser.add_argument(
        "--workspace",
        metavar="DIR",
        type=Path,
        default=workspace,
        help="where state lives (default: $HIDEFLOW_WORKSPACE, else .hideflow)",
    )
    parser.add_argument(
        "--json", action="store_true", default=as_json, help="print one JSON object"
    )


class _Version(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: object, **__: object) -> None:
        print("hideflow", import_module("importlib.metadata").version("hideflow"))
        parser.exit()
