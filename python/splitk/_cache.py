"""Compiles each source once, and keeps its kernels in memory and on disk."""

import hashlib
import itertools
import os
import re
import threading
import warnings
import weakref
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple

from . import _core
from ._devices import Device
from ._disk import get_directory, read_kernels, write_kernels
from ._fork import make_process_local

# Each takes about 1 MB of the host's memory.
MOST_KERNELS = 512
# Part of each tuning file's name. Later versions must find the same files.
_TUNING_SALT = "0.1.0"

clock = itertools.count()
_forbids_compiles = False


def forbid_compiles(forbids: bool = True) -> None:
    """From now on and in all threads, a kernel that is not in the cache is an error."""
    global _forbids_compiles
    _forbids_compiles = forbids


@cache
def identify_compiler() -> str:
    """Two builds of one version may differ, but two installs of one wheel do not."""
    with open(_core.__file__, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()


def _get_target(device: Device | None) -> tuple[bool, int, str]:
    """Whether it is the emulator, its clusters and its GPU. None is any GPU."""
    if device is None:
        return False, 0, ""
    return device.is_emulator, device.max_cluster_size, device.handle.description


class Request(NamedTuple):
    source: bytes
    chip: str
    plan: str
    batch_invariant: bool
    argument_attributes: str = ""

    @property
    def tuning_file(self) -> Path | None:
        name = f"{_digest(_TUNING_SALT, *self)}.json"
        return (directory := get_directory()) and directory / "tuning" / name

    @property
    def is_tuned(self) -> bool:
        return os.path.exists(self.tuning_file or "")

    @property
    def plans_file(self) -> Path | None:
        """What was tuned for this request, or else what serves all requests."""
        if self.is_tuned:
            return self.tuning_file
        path = (directory := get_directory()) and directory / "splitk.tuning"
        return path if os.path.exists(path or "") else None

    def get_options(
        self, device: Device | None, tuning_file: Path | None
    ) -> _core.Options:
        is_emulator, max_cluster_size, gpu = _get_target(device)
        return _core.Options(
            self.chip,
            self.plan,
            self.argument_attributes,
            self.batch_invariant,
            is_emulator,
            os.fsencode(tuning_file or ""),
            max_cluster_size,
            gpu=gpu,
        )

    def compile(self, device: Device | None = None) -> _core.Module:
        """Compiles afresh, which is the only way to get an explanation."""
        options = self.get_options(device, self.plans_file)
        module = _core.Module.compile(self.source, options)
        if module.warnings:
            warnings.warn(module.warnings.rstrip(), stacklevel=2)
        return module


class Kernels:
    """One request's code. Whoever may still launch it must hold this object."""

    def __init__(self, request: Request, device: Device | None, key: str) -> None:
        self._request, self._device, self._key = request, device, key
        self._lock = threading.RLock()
        self._module: _core.Module | None = None
        self._loaded: dict[Device, tuple[_core.LoadedModule, set[int]]] = {}
        self.last_use = next(clock)

    @property
    def module(self) -> _core.Module:
        with self._lock:
            self._module = self._module or self._read() or self._compile()
            return self._module

    def load(self, device: Device) -> tuple[_core.LoadedModule, set[int]]:
        """Each launch must add its queue to the set."""
        with self._lock:
            if device not in self._loaded:
                loaded = _core.LoadedModule(self.module, device.handle), set[int]()
                # Its last launch may still be running when this object goes.
                weakref.finalize(self, device.retire, *loaded).atexit = False
                self._loaded[device] = loaded
            return self._loaded[device]

    def keep_for_good(self) -> None:
        """Nothing tells when a CUDA graph that captured a launch is gone."""
        _captured.setdefault(self._key, set()).add(self)

    def _read(self) -> _core.Module | None:
        try:
            return _core.Module.deserialize(read_kernels(self._key))
        except ValueError:
            return None

    def _compile(self) -> _core.Module:
        if _forbids_compiles:
            source = self._request.source.decode(errors="replace")
            signature = re.search(r"func\.func [^)]*\)", source)
            raise RuntimeError(
                "compiles are forbidden, but the cache has no kernel for "
                + (" ".join(signature[0].split()) if signature else "this module")
            )
        module = self._request.compile(self._device)
        write_kernels(self._key, module.serialize())
        return module


_kernels: dict[str, Kernels] = make_process_local()
_captured: dict[str, set[Kernels]] = make_process_local()


def get_kernels(request: Request, device: Device | None) -> Kernels:
    tuned = b""
    if path := request.plans_file:
        with suppress(OSError):
            tuned = path.read_bytes()
    key = _digest(identify_compiler(), *request, *_get_target(device), tuned)
    kernels = _kernels.setdefault(key, Kernels(request, device, key))
    kernels.last_use = next(clock)
    return kernels


def evict_kernels() -> bool:
    """If there are too many, forgets the quarter that was used least recently."""
    if len(_kernels) <= MOST_KERNELS:
        return False
    uses = [(x.last_use, k) for k, x in _kernels.copy().items() if k not in _captured]
    if len(uses) <= MOST_KERNELS:
        return False
    for _, key in sorted(uses)[: len(uses) - MOST_KERNELS * 3 // 4]:
        _kernels.pop(key, None)
    return True
