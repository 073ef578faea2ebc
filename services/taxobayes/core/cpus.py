"""The kinds of CPU that kernels are compiled for."""

import functools
import os
from collections.abc import Collection
from typing import NamedTuple

import llvmlite.binding as llvm

# LLVM's names for the instructions of AVX2-era processors, as the x86-64 psABI lists them.
_V2 = {"cx16", "popcnt", "sahf", "sse3", "sse4.1", "sse4.2", "ssse3"}
_V3 = {*_V2, "avx", "avx2", "bmi", "bmi2", "f16c", "fma", "lzcnt", "movbe", "xsave"}

PORTABLE: dict[str, Collection[str]] = {"x86-64-v3": _V3, "generic": ()}  # the fastest first


class Cpu(NamedTuple):
    name: str
    features: str = ""  # such as "+avx2,-avx512f,+bmi"


@functools.cache
def own_cpu() -> Cpu:
    """This machine's, unless Numba's variables ask for another."""
    name = os.environ.get("NUMBA_CPU_NAME") or llvm.get_host_cpu_name()
    usual = "" if name == "generic" else llvm.get_host_cpu_features().flatten()
    return Cpu(name, os.environ.get("NUMBA_CPU_FEATURES", usual))


def portable_cpus(cpu: Cpu) -> list[Cpu]:
    """Those, of the kinds that suit many machines, whose code runs on this one."""
    present = {feature[1:] for feature in cpu.features.split(",") if feature.startswith("+")}
    return [Cpu(name) for name, needs in PORTABLE.items() if present.issuperset(needs)]
