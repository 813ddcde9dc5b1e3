"""`repro envs`."""

from typing import Annotated

from typer import Option

from harness._base.errors import FINE, UsageError
from harness._base.schema import suggest
from harness._base.terminal import say
from harness._cli._options import several
from harness._environments import builder


def command(
    remove: Annotated[list[str] | None, several("NAME", "Remove this environment.")] = None,
    remove_all: Annotated[bool, Option("--remove-all", help="Remove every one.")] = False,
) -> int:
    """List or remove the environments that have been built."""
    unwanted = remove or []
    folders = builder.built_environments()
    names = [builder.name_of(folder) for folder in folders]
    for name in unwanted:
        if name not in names:
            raise UsageError(f"--remove {name}: no such environment; {suggest(name, names)}")
    if unwanted or remove_all:
        for folder in folders:
            if remove_all or builder.name_of(folder) in unwanted:
                builder.remove_environment(folder)
                say(f"removed {folder}")
        say("uv's cache may hold the same files; 'uv cache clean' frees those.")
    elif not folders:
        say(f"Nothing is built in {builder.environments_folder()}.")
    else:
        for name, folder in zip(names, folders, strict=True):
            size = sum(path.lstat().st_size for path in folder.rglob("*"))
            say(f"{name:<{max(map(len, names))}}  {size / 1e9:4.1f} GB  {folder}")
    return FINE
