"""The federate commands."""

from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

from kintag import federate
from kintag.cli import options as o
from kintag.cli import printing
from kintag.cli.options import given, setting
from kintag.render.progress import Reporter
from kintag.settings import Federation

app = typer.Typer(help="Train across sites that keep their text.", no_args_is_help=True)

_AGREED, _OWN = "Agreed among the sites", "A site's own"
Lexicon = Annotated[list[str] | None, setting("lexicon", _OWN)]
LexiconEncoding = Annotated[str | None, setting("lexicon_encoding", _OWN)]
Mentions = Annotated[bool | None, setting("mentions", _OWN)]
Device = Annotated[str | None, setting("device")]
Days = Annotated[int, Option(help="How long the certificates last.")]
Wait = Annotated[float, Option(help="Seconds to wait for a party that is missing.")]


@app.command()
@o.reads(*o.LABELS, "task")
@o.takes_all(Federation, _AGREED)
def simulate(
    files: Annotated[list[str], Argument(help="One for each site, or any with --sites.")],
    output: Annotated[Path, Option("-o", "--output", help="Gets site-1, site-2 and so on.")],
    sites: Annotated[int | None, Option(help="Deal the files out to this many sites.")] = None,
    dev: Annotated[
        list[str] | None, Option(help="To score on: one, or one a site. Default: a held-out tenth.")
    ] = None,
    baselines: Annotated[bool, Option(help="Also train each site alone, and all pooled.")] = True,
    paper: Annotated[
        bool, Option("--paper", help="The paper's scheme, which leaks the sites' words.")
    ] = False,
    as_json: o.Json = False,
    quiet: o.Quiet = False,
    lexicon: Lexicon = None,
    lexicon_encoding: LexiconEncoding = None,
    mentions: Mentions = None,
    memory: o.Memory = None,
    precision: o.Precision = None,
    device: Device = None,
    threads: o.Threads = None,
    **reading: Any,
) -> None:
    """Run a whole federation in one process, to see what the sites would gain."""
    arguments = given(locals())
    del arguments["as_json"]
    results = federate.simulate(*arguments.pop("files"), **arguments)
    if as_json:
        printing.show_json({"sites": [result.to_dict() for result in results]})
    else:
        printing.show_sites(results)


@app.command()
@o.takes_all(Federation, _AGREED)
def init(
    sites: Annotated[list[str], Argument(help="A name for each site.")],
    output: Annotated[Path, Option("-o", "--output", help="A new folder for the kits.")],
    host: Annotated[str, Option(help="How the sites reach the coordinator.")] = "localhost",
    port: Annotated[int, Option(help="The coordinator's one TCP port.")] = federate.PORT,
    days: Days = federate.DAYS,
    **agreed: Any,
) -> None:
    """Write a kit for the coordinator and for each site."""
    _show_kits(
        federate.init(sites, output=output, host=host, port=port, days=days, **given(agreed))
    )


@app.command()
def renew(
    kits: Annotated[Path, Argument(help="The folder that init wrote.")], days: Days = federate.DAYS
) -> None:
    """Replace every party's certificates."""
    _show_kits(federate.renew(kits, days=days))


@app.command()
def serve(
    kit: Annotated[Path, Argument(help="The coordinator's kit.")],
    restart: Annotated[bool, Option("--restart", help="Give up an interrupted run.")] = False,
    wait: Wait = federate.WAIT,
    quiet: o.Quiet = False,
) -> None:
    """Be the coordinator. An interrupted run goes on."""
    federate.serve(**locals())


@app.command()
@o.reads(*o.LABELS, "task")
def join(
    kit: Annotated[Path, Argument(help="This site's kit.")],
    files: Annotated[list[str], Argument(help="This site's labelled files.")],
    output: o.NewModel,
    dev: o.Dev = None,
    corrections_from: o.CorrectionsFrom = None,
    wait: Wait = federate.WAIT,
    quiet: o.Quiet = False,
    lexicon: Lexicon = None,
    lexicon_encoding: LexiconEncoding = None,
    mentions: Mentions = None,
    memory: o.Memory = None,
    memory_tokens: o.MemoryTokens = None,
    precision: o.Precision = None,
    window: o.Window = None,
    device: Device = None,
    threads: o.Threads = None,
    **reading: Any,
) -> None:
    """Be a site, and save its model. An interrupted run goes on."""
    arguments = given(locals())
    federate.join(arguments.pop("kit"), *arguments.pop("files"), **arguments)


def _show_kits(kits: list[Path]) -> None:
    printing.show_lines(map(str, kits))
    Reporter().note(
        "Keep the coordinator's kit. Send each site its own by a private way, and delete your "
        "copy: whoever holds a kit can act as that party."
    )
