"""Training across sites that keep their text. `kintag federate` calls these too."""

from collections.abc import Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from kintag.api import folder_of, load
from kintag.errors import KintagError, needs_extra
from kintag.formats.source import StrPath
from kintag.render.progress import Reporter
from kintag.runtime.tagger import Tagger
from kintag.scoring.scores import Scores
from kintag.settings import LATTICE, Federation, Reading, Settings, split_options
from kintag.training.data import gather
from kintag.training.inheritance import Inheritance
from kintag.training.inputs import gather_inputs
from kintag.training.resources import gather_resources
from kintag.training.workspace import check_output

if TYPE_CHECKING:
    from kintag.federated.kits import Kit
    from kintag.federated.rounds import Summary

PORT, DAYS, WAIT = 8102, 360, 3600


@dataclass(frozen=True, kw_only=True)
class SiteResult:
    """Scores are on dev, of the network without its memory. They are None if there is no dev."""

    name: str
    model: Path
    n_texts: int
    alone: Scores | None
    federated: Scores | None
    pooled: Scores | None

    def to_dict(self) -> dict[str, Any]:
        scores = {"alone": self.alone, "federated": self.federated, "pooled": self.pooled}
        record = {"name": self.name, "model": str(self.model), "texts": self.n_texts}
        return record | {name: own and own.to_dict() for name, own in scores.items()}


def simulate(
    *files: StrPath,
    output: StrPath,
    sites: int | None = None,
    dev: StrPath | Sequence[StrPath] | None = None,
    baselines: bool = True,
    paper: bool = False,
    quiet: bool = False,
    **options: Any,
) -> list[SiteResult]:
    """Run a federation in this process: a site a file, or `sites` equal shares of the files.

    Options are fields of `Federation`, of `Reading`, or those of `Settings` that a site may choose.
    """
    agreed = {name: options.pop(name) for name in Federation.model_fields if name in options}
    settings, (reading, own) = _federation(agreed), _own(options)
    folder, reporter = Path(output), Reporter(quiet=quiet)
    with needs_extra("federated"):
        from kintag.federated.plan import check_sites
        from kintag.federated.simulation import Holding, Simulation, deal
    n_sites = len(files) if sites is None else sites
    if sites is None and len(files) == 1:
        raise KintagError("Name a file for each site, or deal this one out with --sites N.")
    check_sites(n_sites, exposed=paper)
    if paper and settings.epsilon is not None:
        raise KintagError("The paper's scheme has no differential privacy. Leave one of them out.")
    devs: list[StrPath | None] = [dev] if isinstance(dev, str | PathLike) else list(dev or ())
    if len(devs) > 1 and (sites is not None or len(devs) != n_sites):
        raise KintagError("Give --dev once, or once for each site's file.")

    def site_folder(number: int) -> Path:
        check_output(path := folder / f"site-{number + 1}")
        return path

    if sites is None:
        devs = devs * (n_sites // len(devs)) if devs else [None] * n_sites
        shares = [
            gather([file], its_dev, reading, previous=site_folder(i), reporter=reporter)
            for i, (file, its_dev) in enumerate(zip(files, devs, strict=True))
        ]
        golds = [share.dev for share in shares]
    else:
        whole = gather(files, devs[0] if devs else None, reading, previous=None, reporter=reporter)
        shares, golds = deal(whole, sites, seed=settings.seed), [whole.dev] * sites
    holdings = {}
    for i, (share, gold) in enumerate(zip(shares, golds, strict=True)):
        Inheritance.of(path := site_folder(i), None).check(share.task)
        resources = gather_resources(own, share, reading, Reporter(quiet=quiet or i > 0))
        holdings[path.name] = Holding(share, resources, gold)
    if paper:
        reporter.note("The paper's scheme is a baseline: it gives away each site's words.")

    simulation = Simulation(holdings, own, settings, reporter)
    summary, federated = simulation.federated(folder, exposed=paper)
    _note_traffic(summary, reporter)
    reporter.note(
        f"Saved the sites' models in {folder}. Each contains its site's labelled sentences."
    )
    scored = [name for name, holding in holdings.items() if baselines and holding.gold]
    alone, pooled = (simulation.alone(scored), simulation.pooled()) if scored else ({}, {})
    return [
        SiteResult(
            name=name,
            model=folder / name,
            n_texts=len(holding.data.train),
            alone=alone.get(name),
            federated=federated[name],
            pooled=pooled.get(name),
        )
        for name, holding in holdings.items()
    ]


def init(
    sites: Sequence[str],
    *,
    output: StrPath,
    host: str = "localhost",
    port: int = PORT,
    days: int = DAYS,
    **options: Any,
) -> list[Path]:
    """Write a kit for the coordinator and one for each site. Options are those of `Federation`."""
    if isinstance(sites, str):
        raise KintagError("sites takes a list of names.")
    settings = _federation(options).model_dump()
    with needs_extra("federated"):
        from kintag.federated.flare.provision import write_kits
        from kintag.federated.plan import check_sites
    check_sites(len(sites), exposed=False)
    kits = write_kits(Path(output), sites, host=host, port=port, settings=settings, days=days)
    return [kit.path for kit in kits]


def renew(kits: StrPath, *, days: int = DAYS) -> list[Path]:
    """Give every kit in the folder that `init` wrote new certificates."""
    with needs_extra("federated"):
        from kintag.federated.flare.provision import renew_kits
    return [kit.path for kit in renew_kits(Path(kits), days=days)]


def serve(kit: StrPath, *, restart: bool = False, wait: float = WAIT, quiet: bool = False) -> None:
    """Coordinate a run to its end. One that was interrupted goes on, unless `restart`."""
    opened, settings = _open(kit, wait)
    with needs_extra("federated"):
        from kintag.federated import deployment
    reporter = Reporter(quiet=quiet)
    summary = deployment.serve(opened, settings, restart=restart, wait=wait, reporter=reporter)
    _note_traffic(summary, reporter)
    reporter.note("The rounds are over. Each site now saves its model.")


def join(
    kit: StrPath,
    *files: StrPath,
    output: StrPath,
    dev: StrPath | None = None,
    corrections_from: StrPath | None = None,
    wait: float = WAIT,
    quiet: bool = False,
    **options: Any,
) -> Tagger:
    """Take part as a site, and save the site's model. An interrupted run goes on."""
    (opened, settings), (reading, own) = _open(kit, wait), _own(options)
    opened.check_is_site()
    folder, reporter = Path(output), Reporter(quiet=quiet)
    corrections_from = corrections_from and folder_of(corrections_from)
    data, resources, inheritance = gather_inputs(
        files, dev, folder, corrections_from, reading=reading, settings=own, reporter=reporter
    )
    with needs_extra("federated"):
        from kintag.federated import deployment
        from kintag.federated.party import agreed, party
    with party(data, resources, inheritance, agreed(own, settings, data.unit), reporter) as site:
        deployment.join(opened, settings, site, wait=wait)
    return load(folder, threads=own.threads)


def _federation(options: dict[str, Any]) -> Federation:
    settings = Federation.checked(**options)
    if settings.epsilon is None and settings.delta is not None:
        raise KintagError("--delta goes with --epsilon.")
    if settings.epsilon is not None and settings.least_count is not None:
        raise KintagError("--least-count ties one sentence to others. Use it or --epsilon.")
    if settings.epsilon is not None and (settings.local_steps or 1) > 1:
        raise KintagError(
            "Differential privacy takes one step a round. For fewer rounds, raise --batch."
        )
    return settings


def _own(options: dict[str, Any]) -> tuple[Reading, Settings]:
    reading, settings = split_options(options)
    with needs_extra("federated"):
        from kintag.federated.party import check_own
    check_own(settings)
    return reading, settings.model_copy(update={"encoder": LATTICE})


def _open(kit: StrPath, wait: float) -> tuple["Kit", Federation]:
    if not 0 < wait <= 1e6:
        raise KintagError("--wait takes a number of seconds, above 0 and up to a million.")
    with needs_extra("federated"):
        from kintag.federated.kits import Kit
    opened = Kit.open(Path(kit))
    return opened, _federation(opened.settings)


def _note_traffic(summary: "Summary", reporter: Reporter) -> None:
    megabytes = summary.n_bytes / 1e6
    reporter.note(
        f"Each site sent and received {megabytes:.1f} MB a round, "
        f"{megabytes * summary.plan.n_rounds:,.0f} MB each way in all."
    )
