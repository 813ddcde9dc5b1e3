"""Why uv failed, from what it printed."""

import re

from harness._base.errors import Conflict, IndexUnreachable, UvFailed

_LONGEST = 600
_MIRROR = "uv reads neither pip.conf nor PIP_INDEX_URL, so give a mirror in UV_DEFAULT_INDEX"
# uv ends some of these with "No solution found", as it does a real conflict.
_UNREACHABLE = {
    r"network was disabled|Network connectivity is disabled": (
        "There is no network: uv is set to be offline, by UV_OFFLINE or in uv.toml"
    ),
    r"lack of valid authentication|40[13] (Unauthorized|Forbidden)": (
        f"The package index refused the request. Check its credentials; {_MIRROR}"
    ),
    r"error sending request|dns error|Request failed after|Failed to fetch:? .?http": (
        f"The package index cannot be reached. Check the network; {_MIRROR}"
    ),
}
# Faults of the team's requirements that say nothing of the upgrade, so they are no conflict.
_MISTAKES = {
    r"Distribution not found at": (
        "A package of that name on the index may be a stranger's, so none is taken. Correct the "
        "path, or remove the line. For conda's packages, 'pip list --format=freeze' writes "
        "versions instead of paths; keep only those that your index has"
    ),
    r'Expected `--hash`, found `"(--config-settings|-C|--global-option)': (
        "uv takes no build options in a requirements file. Remove them from the line, and put "
        "them under config-settings-package in a uv.toml here"
    ),
    r"`torch(vision|audio)?` was found on .* but not at the requested version": (
        "uv takes a package only from the first index that has it. If that index is there for "
        "one build of torch, remove it from your requirements"
    ),
}


def failure_of_uv(environment: str, output: str) -> UvFailed:
    said = re.sub(r"[^\x21-\x7e]+", " ", output).strip()
    end = said[-_LONGEST:].rstrip(".")
    for pattern, cause in _UNREACHABLE.items():
        if re.search(pattern, said):
            return IndexUnreachable(environment, f"{end}. {cause}")
    for pattern, cure in _MISTAKES.items():
        if re.search(pattern, said):
            return UvFailed(environment, f"{end}. {cure}")
    if "No solution found" not in said:
        return UvFailed(environment, end or "it timed out")
    is_absent = "not found in the package registry" in said
    return Conflict(environment, f"{end}. If pip finds it: {_MIRROR}" if is_absent else end)
