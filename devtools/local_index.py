"""A package index in a folder, whose tiny torch wheels lead to real builds."""

import zipfile
from collections.abc import Mapping, Sequence
from pathlib import Path

from packaging.version import Version


def add_wheel(
    index: Path, name: str, version: str, files: Mapping[str, str], requires: Sequence[str] = ()
) -> None:
    page = index / name
    page.mkdir(parents=True, exist_ok=True)
    info = f"{name}-{version}.dist-info"
    metadata = ["Metadata-Version: 2.1", f"Name: {name}", f"Version: {version}"]
    metadata += [f"Requires-Dist: {requirement}" for requirement in requires]
    files = {
        **files,
        f"{info}/METADATA": "".join(f"{line}\n" for line in metadata),
        f"{info}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
    }
    with zipfile.ZipFile(page / f"{name}-{version}-py3-none-any.whl", "w") as wheel:
        for path, text in files.items():
            wheel.writestr(path, text)
        wheel.writestr(f"{info}/RECORD", "".join(f"{path},,\n" for path in files))
    links = (f'<a href="{wheel.name}">{wheel.name}</a>' for wheel in page.glob("*.whl"))
    (page / "index.html").write_text("\n".join(links))


def add_torch(index: Path, python: str, version: str | None = None) -> str:
    """Publish the torch of this interpreter, by default as the release that it is."""
    real = next(Path(python).parent.parent.glob("lib/python3*/site-packages"))
    version = version or Version(next(real.glob("torch-*.dist-info")).stem.split("-")[1]).public
    add_wheel(index, "torch", version, {"real.pth": str(real)})
    return version
