"""Have the kernel refuse every write of a process and its descendants, but to listed paths.

Landlock needs no privilege and works in containers. Older kernels get read-only mounts in a
namespace of their own. Both also stop native code and shells, which no hook in Python can see.
"""

from __future__ import annotations

import contextlib
import ctypes
import errno
import os
import re
import struct
from typing import Any, Mapping, Sequence

CANNOT_PROTECT = "your files cannot be protected on "

_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446
_PATH_BENEATH = 1
_WRITE_A_FILE = 1 << 1 | 1 << 14  # With truncating, which Landlock has known since Linux 6.2.
_CHANGE_A_FOLDER = (1 << 14) - (1 << 4)  # Removing, making and moving entries of each kind.
_PR_SET_NO_NEW_PRIVS = 38
_CLONE_NEWNS, _CLONE_NEWUSER = 0x20000, 0x10000000
_MS_RDONLY, _MS_REMOUNT, _MS_BIND, _MS_REC, _MS_PRIVATE = 1, 32, 1 << 12, 1 << 14, 1 << 18
_libc = ctypes.CDLL(None, use_errno=True)


def protect_or_exit(protection: Mapping[str, Any]) -> None:
    """Apply a `Workspace.protection`. Call it before the process starts any thread."""
    if "/" in protection["writable"] or _is_protected(protection["canary"]):
        return None
    for folder in protection["made_if_missing"]:
        with contextlib.suppress(OSError):
            os.makedirs(folder, mode=0o700)
    os.environ.update(protection["variables"])
    writable = [os.path.realpath(path) for path in protection["writable"] if os.path.exists(path)]
    problems = []
    for name, restrict in (("Landlock", use_landlock), ("mount namespaces", use_mounts)):
        try:
            return restrict(writable)
        except OSError as error:
            problems.append(f"{name}: {error.strerror}")
    os.write(2, f"{CANNOT_PROTECT}{os.uname().nodename} ({'; '.join(problems)})\n".encode())
    os._exit(126)


def _is_protected(canary: str) -> bool:
    """Tell whether a parent has done it. Ranks that each did it could not share their memory."""
    try:
        os.close(os.open(canary, os.O_WRONLY))
    except OSError as error:
        return error.errno in (errno.EACCES, errno.EROFS)
    return False


def use_landlock(writable: Sequence[str]) -> None:
    everything = _WRITE_A_FILE | _CHANGE_A_FOLDER
    ruleset = _call("syscall", _CREATE_RULESET, struct.pack("Q", everything), 8, 0)
    with contextlib.ExitStack() as opened:
        opened.callback(os.close, ruleset)
        for path in writable:
            opened.callback(os.close, descriptor := os.open(path, os.O_PATH))
            rights = everything if os.path.isdir(path) else _WRITE_A_FILE
            rule = struct.pack("=Qi", rights, descriptor)
            _call("syscall", _ADD_RULE, ruleset, _PATH_BENEATH, rule, 0)
        _call("prctl", _PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)
        _call("syscall", _RESTRICT_SELF, ruleset, 0)


def use_mounts(writable: Sequence[str]) -> None:
    _enter_own_mount_namespace()
    _call("mount", None, b"/", None, _MS_REC | _MS_PRIVATE, None)
    for path in map(os.fsencode, writable):
        _call("mount", path, path, None, _MS_BIND | _MS_REC, None)
    others = [each for each in _mount_points() if not is_below(each, writable)]
    for point in others:
        with contextlib.suppress(OSError):  # It may be hidden by another mount; see below.
            kept = os.statvfs(point).f_flag & (os.ST_NOSUID | os.ST_NODEV | os.ST_NOEXEC)
            flags = _MS_REMOUNT | _MS_BIND | _MS_RDONLY | kept
            _call("mount", None, os.fsencode(point), None, flags, None)
    for point in others:
        if os.path.exists(point) and not os.statvfs(point).f_flag & os.ST_RDONLY:
            raise OSError(errno.EPERM, f"{point} cannot be made read-only")
    os.chdir(os.getcwd())  # The working folder still lies on the mount that is now read-only.


def is_below(path: str, folders: Sequence[str]) -> bool:
    """Tell whether a path is one of these folders, or inside one."""
    return any(f"{path}/".startswith(os.path.join(folder, "")) for folder in folders)


def _enter_own_mount_namespace() -> None:
    user, group = os.geteuid(), os.getegid()
    try:
        _call("unshare", _CLONE_NEWNS)
    except PermissionError:
        _call("unshare", _CLONE_NEWUSER | _CLONE_NEWNS)
        ids = {"setgroups": "deny", "uid_map": f"{user} {user} 1", "gid_map": f"{group} {group} 1"}
        for name, text in ids.items():
            with open(f"/proc/self/{name}", "w") as file:
                file.write(text)


def _mount_points() -> list[str]:
    with open("/proc/self/mountinfo", errors="surrogateescape") as file:
        escaped = [line.split(" ")[4] for line in file]
    return [re.sub(r"\\([0-7]{3})", lambda code: chr(int(code[1], 8)), each) for each in escaped]


def _call(name: str, *arguments: int | bytes | None) -> int:
    """Call a function of the C library, and raise its error."""
    wide = [ctypes.c_long(each) if isinstance(each, int) else each for each in arguments]
    result: int = getattr(_libc, name)(*wide)
    if result < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return result
