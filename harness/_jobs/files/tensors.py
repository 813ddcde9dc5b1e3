"""The tensors in files of torch.save, torch.distributed.checkpoint, safetensors and numpy."""

import ast
import io
import json
import math
import mmap
import pickle
import struct
import zipfile
from collections import OrderedDict
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO, Any

from harness._jobs.files.numbers import CODES, Tensor, Unreadable, Unsupported

Named = Iterator[tuple[str, Tensor | float]]

_MAX_DEPTH = 64
_MAX_INDEX_BYTES = 200_000_000  # Of a pickle or a header, and of what must be uncompressed.
_STORAGES = {
    "DoubleStorage": "float64",
    "FloatStorage": "float32",
    "HalfStorage": "float16",
    "BFloat16Storage": "bfloat16",
    "LongStorage": "int64",
    "IntStorage": "int32",
    "ShortStorage": "int16",
    "CharStorage": "int8",
    "ByteStorage": "uint8",
    "BoolStorage": "bool",
}
_SAFETENSORS = dict(
    zip(["F64", "F32", "F16", "BF16", "I64", "I32", "I16", "I8", "U8", "BOOL"], CODES, strict=True)
)
_NUMPY = dict(zip(["f8", "f4", "f2", "-", "i8", "i4", "i2", "i1", "u1", "b1"], CODES, strict=True))


def mapped(path: Path) -> memoryview:
    with path.open("rb") as file:
        if not path.stat().st_size:
            return memoryview(b"")
        return memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))


def in_torch_file(path: Path) -> Named:
    with path.open("rb") as file:
        if file.read(2) != b"PK":
            raise Unreadable("it is no archive of torch.save")
        yield from _walk(_loaded(file, mapped(path)), "", set())


def in_distributed_checkpoint(metadata: Path) -> Named:
    """Yield each shard that a checkpoint's `.metadata` lists. Each is a small torch.save file."""
    with metadata.open("rb") as file:
        index = _Unpickler(file).load()
    files: dict[str, memoryview] = {}
    for key, place in getattr(index, "state", {}).get("storage_data", {}).items():
        name, where = key.state["fqn"], place.state
        shard_file = Path(where["relative_path"]).name
        if shard_file not in files:
            files[shard_file] = mapped(metadata.with_name(shard_file))
        data = files[shard_file][where["offset"] : where["offset"] + where["length"]]
        if bytes(data[:2]) != b"PK":
            raise Unreadable(f"{shard_file} is cut short") if not data else Unsupported
        corner = getattr(key.state.get("offset"), "arguments", [()])[0]
        name += f" at {list(corner)}" if any(corner) else ""
        yield from _walk(_loaded(_Window(data), data), name, set(), depth=2)


def in_safetensors(path: Path) -> Named:
    data = mapped(path)
    end = 8 + int.from_bytes(data[:8], "little")
    if not 8 < end <= min(len(data), _MAX_INDEX_BYTES):
        raise Unreadable("its header is cut short")
    for name, entry in json.loads(bytes(data[8:end])).items():
        if dtype := _SAFETENSORS.get(entry.get("dtype")):
            first, last = entry["data_offsets"]
            yield name, Tensor(data[end + first : end + last], CODES[dtype], tuple(entry["shape"]))


def in_npy(path: Path) -> Named:
    yield "", _array(mapped(path))


def in_npz(path: Path) -> Named:
    with zipfile.ZipFile(path) as archive:
        for member in archive.infolist():
            data = _member(archive, member, mapped(path))
            yield member.filename.removesuffix(".npy"), _array(data)


def _array(data: memoryview) -> Tensor:
    if bytes(data[:6]) != b"\x93NUMPY":
        raise Unreadable("it is no numpy array")
    start = 10 if data[6] == 1 else 12
    end = start + int.from_bytes(data[8:start], "little")
    header = ast.literal_eval(bytes(data[start:end]).decode())
    kind, shape = header["descr"], header["shape"]
    if not isinstance(kind, str) or kind[0] == ">" or kind[1:] not in _NUMPY:
        raise Unsupported
    by_columns = tuple(math.prod(shape[:axis]) for axis in range(len(shape)))
    strides = by_columns if header["fortran_order"] else None
    return Tensor(data[end:], CODES[_NUMPY[kind[1:]]], shape, strides)


class _Window(io.RawIOBase):
    """Part of a mapped file, as a file."""

    def __init__(self, data: memoryview) -> None:
        self._data, self._at = data, 0

    def seek(self, offset: int, whence: int = 0) -> int:
        self._at = max(0, offset + (0, self._at, len(self._data))[whence])
        return self._at

    def readinto(self, buffer: Any) -> int:
        part = self._data[self._at : self._at + len(buffer)]
        buffer[: len(part)] = part
        self._at += len(part)
        return len(part)

    def seekable(self) -> bool:
        return True


def _member(archive: zipfile.ZipFile, member: zipfile.ZipInfo, whole: memoryview) -> memoryview:
    if member.compress_type == zipfile.ZIP_STORED:
        start = (
            member.header_offset
            + 30
            + sum(struct.unpack_from("<HH", whole, member.header_offset + 26))
        )
        return whole[start : start + member.file_size]
    if member.file_size > _MAX_INDEX_BYTES:
        raise Unsupported
    return memoryview(archive.read(member))


def _loaded(file: Any, whole: memoryview) -> Any:
    with zipfile.ZipFile(file) as archive:
        members = {each.filename.partition("/")[2]: each for each in archive.infolist()}
        if "data.pkl" not in members or members["data.pkl"].file_size > _MAX_INDEX_BYTES:
            raise Unsupported
        index = io.BytesIO(_member(archive, members["data.pkl"], whole))
        return _Unpickler(index, lambda key: _member(archive, members[f"data/{key}"], whole)).load()


class _Inert:
    """Stands for any class or function that a pickle names, and only keeps what it is given."""

    name = ""
    arguments: tuple[Any, ...] = ()
    state: Any = None

    def __new__(cls, *arguments: Any, **_: Any) -> "_Inert":
        made = super().__new__(cls)
        made.arguments = arguments
        return made

    def __call__(self, *arguments: Any) -> "_Inert":
        return _Inert(*arguments)

    def __setstate__(self, state: Any) -> None:
        self.state = state

    def __setitem__(self, key: Any, value: Any) -> None:
        self.arguments += ({key: value},)

    def extend(self, items: Any) -> None:
        self.arguments += (list(items),)


class _Unpickler(pickle.Unpickler):
    """Imports nothing and calls nothing that a file names."""

    def __init__(self, file: IO[bytes], storage: Callable[[str], memoryview] | None = None) -> None:
        super().__init__(file)
        self._storage = storage

    def find_class(self, module: str, name: str) -> Any:
        if (module, name) == ("collections", "OrderedDict"):
            return OrderedDict
        if module == "torch._utils" and name in ("_rebuild_tensor", "_rebuild_tensor_v2"):
            return _rebuilt_tensor
        if name == "_rebuild_from_type_v2":  # A subclass, or a tensor with attributes.
            return lambda rebuild, kind, arguments, state: _Inert(rebuild(*arguments), state)
        return type("Inert", (_Inert,), {"name": name})

    def persistent_load(self, saved: Any) -> Any:
        dtype = _STORAGES.get(saved[1].name) if saved[0] == "storage" else None
        return (self._storage(saved[2]), CODES[dtype]) if dtype and self._storage else None


def _rebuilt_tensor(storage: Any, offset: int, shape: Any, strides: Any, *_: Any) -> Tensor | None:
    if storage is None:
        return None
    data, code = storage
    width = 2 if code == "bfloat16" else struct.calcsize(code)
    return Tensor(data[offset * width :], code, tuple(shape), tuple(strides))


def _walk(value: Any, name: str, seen: set[int], depth: int = 0) -> Named:
    """Yield the tensors, and the numbers at the top. Deeper ones are torch's own bookkeeping."""
    is_teams_number = type(value) in (int, float) and depth <= 1 and not name.startswith("_")
    if isinstance(value, Tensor) or is_teams_number:
        yield name, value
    elif isinstance(value, _Inert | dict | list | tuple) and depth < _MAX_DEPTH:
        if id(value) in seen:
            return
        seen.add(id(value))
        if isinstance(value, _Inert):
            for each in (*value.arguments, value.state):
                yield from _walk(each, name, seen, depth + 2)
            return
        for key, each in value.items() if isinstance(value, dict) else enumerate(value):
            is_plain = isinstance(key, str | int) and key not in ("_modules", "_parameters")
            below = f"{name}.{key}".lstrip(".") if is_plain else name
            yield from _walk(each, below, seen, depth + 1)
