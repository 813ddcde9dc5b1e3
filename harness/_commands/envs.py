"""`repro envs`: the environments that we have built."""

from collections.abc import Sequence

from harness._base.errors import UsageError
from harness._base.schema import suggest
from harness._base.terminal import say
from harness._environments.builder import built_environments, environments_folder, name_of, remove


def envs(doomed: Sequence[str], *, remove_all: bool) -> int:
    folders = built_environments()
    names = [name_of(folder) for folder in folders]
    for name in doomed:
        if name not in names:
            raise UsageError(f"--remove {name}: no such environment; {suggest(name, names)}")
    if doomed or remove_all:
        for folder in folders:
            if remove_all or name_of(folder) in doomed:
                remove(folder)
                say(f"removed {folder}")
        say("uv's cache may hold the same files; 'uv cache clean' frees those.")
    elif not folders:
        say(f"Nothing is built in {environments_folder()}.")
    else:
        for name, folder in zip(names, folders, strict=True):
            size = sum(path.lstat().st_size for path in folder.rglob("*"))
            say(f"{name:<{max(map(len, names))}}  {size / 1e9:4.1f} GB  {folder}")
    return 0
