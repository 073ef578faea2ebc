"""The kinds of CPU that kernels are compiled for when they must run on other machines."""

from collections.abc import Collection

# LLVM's names for the instructions of AVX2-era processors, as the x86-64 psABI lists them.
_V2 = {"cx16", "popcnt", "sahf", "sse3", "sse4.1", "sse4.2", "ssse3"}
_V3 = {*_V2, "avx", "avx2", "bmi", "bmi2", "f16c", "fma", "lzcnt", "movbe", "xsave"}

PORTABLE: dict[str, Collection[str]] = {"x86-64-v3": _V3, "generic": ()}  # the fastest first


def portable_cpus(features: str) -> list[str]:
    """Those whose code runs on a CPU with these features, such as "+avx2,-avx512f,+bmi"."""
    present = {feature[1:] for feature in features.split(",") if feature.startswith("+")}
    return [name for name, needs in PORTABLE.items() if present.issuperset(needs)]
