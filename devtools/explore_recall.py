"""Count the catalogue's bugs that `repro explore` finds again, on releases that have them.

Each search goes back from the newest release, so that a bug which has been fixed is a finding too.
A bug counts if the search names its repro.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path

from devtools.environments import MATRIX, PROJECT
from devtools.timing import REPRO, Figure
from harness._catalogue.discovery import read_repros
from harness._environments.interpreter import cpu_platform
from harness._store.records import RecordStore

_NEWEST = "2.16.0"
_FAMILIES = ("dtensor", "collectives", "data_parallel", "resuming")
# The repros whose failure needs no more than what these families vary.
_BUGS = {
    "dtensor": """amax_grad_nan argmax_empty_shard cast_partial_to_int cumsum_negative_dim
        embedding_two_lookups inplace_clamp_partial item_of_sum linear_seq_sharded max_dim_indices
        max_of_sum mean_uneven mse_grad_scaled mse_uneven nll_weighted_mean norm_times_negative
        pad_cached_shape partial_plus_scalar scalar_cache slice_write_lost squeeze_local_one
        stack_negative_dim sum_of_norms""",
    "gloo": """all_to_all_transposed allgather_empty allgather_inference_mode allgather_stacked
        bfloat16_unsupported broadcast_strided gather_strided reduce_scatter_op_ignored
        scatter_strided""",
    "c10d": "scatter_object_subgroup",
    "ddp": """no_sync_unused_param static_graph_dataclass static_graph_no_sync
        static_graph_two_forwards""",
    "fsdp1": "hybrid_shard_one",
    "fsdp2": """dataclass_output divide_factor_gloo inference_mode_first inplace_on_output
        recompute_skips_cast tied_uneven""",
    "checkpoint": "adamw_decays_weights flat_unused_param get_advances_step stateless_sgd",
}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("releases", nargs="*", default=["2.9.1"], help="2.9.1 has most of them")
    parser.add_argument("--budget", type=int, default=600, help="seconds for each release")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--keep", type=Path, help="a folder for the answers and the drafts")
    given = parser.parse_args()
    names = [f"{area}/{name}" for area, text in _BUGS.items() for name in text.split()]
    repros, store = read_repros([PROJECT / "repros" / f"{n}.py" for n in names]), RecordStore()
    records = {repro.name: store.records_for(repro).valid_on(cpu_platform()) for repro in repros}
    present: set[str] = set()
    found: set[str] = set()
    for release in given.releases:
        here = {name for name in names if records[name][release].outcome == "reproduces"}
        with tempfile.TemporaryDirectory() as folder:
            answers = (given.keep or Path(folder)) / release
            named = here & _named(release, given.budget, given.seed, answers)
        print(f"{release}: {len(named)} of {len(here)}", flush=True)
        present, found = present | here, found | named
    print("never named:", *sorted(present - found), sep="\n  ")
    figure = Figure(f"share found again, of {len(present)}", len(found) / len(present), ">", 0.69)
    print(figure)
    return int(not figure.holds)


def _named(release: str, budget: int, seed: int, folder: Path) -> set[str]:
    answer = folder / "findings.json"
    options = [f"--budget={budget}", f"--seed={seed}", f"--drafts={folder}", f"--json={answer}"]
    options += [f"--family={name}" for name in _FAMILIES]
    command = [*REPRO, "explore", _NEWEST, release, "bundled", f"--matrix={MATRIX}", *options]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if not answer.exists():
        sys.exit(done.stderr)
    return {each["repro"] for each in json.loads(answer.read_text())["known"]}


if __name__ == "__main__":
    sys.exit(main())
