"""`repro show`."""

from harness._base.errors import FINE
from harness._base.terminal import say
from harness._catalogue.discovery import find_repro
from harness._cli._options import LedgerFolder, Paths, ReproName
from harness._report.catalogue import describe_repro
from harness._store.records import RecordStore


def command(
    name: ReproName,
    paths: Paths = None,
    ledger: LedgerFolder = None,
) -> int:
    """Show a repro's cause, source, outcomes by release and remedy, and how to run it by hand."""
    repro = find_repro(name, paths or ()).read()
    say("\n".join(describe_repro(repro, RecordStore(ledger).records_for(repro))))
    return FINE
