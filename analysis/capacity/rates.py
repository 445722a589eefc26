"""Built-in on-demand rates for common instance families, in US dollars an hour.

A type costs its vCPUs and its GiB at its family's rates. The rates were fitted to list prices for
Linux in us-east-1, us-central1 and eastus; other regions are mostly dearer.
"""

from collections.abc import Iterator
from functools import cache

from hindsight.analysis.capacity.instance_types import Offering
from hindsight.analysis.units import GIB

RATES_DATE = "July 2026"

_TO_32 = (2, 4, 8, 16, 32)
_TO_48 = (*_TO_32, 48)
_TO_64 = (*_TO_48, 64)
_TO_80 = (*_TO_64, 80)
_TO_96 = (*_TO_64, 96)
_TO_128 = (*_TO_96, 128)
_C5 = (2, 4, 8, 16, 36, 48, 72, 96)

# Rate per vCPU, rate per GiB, sizes in vCPUs, and each family that shares them with its GiB a vCPU.
_Line = tuple[float, float, tuple[int, ...], dict[str, float]]

_AWS: tuple[_Line, ...] = (
    (0.0411, 0.0046, (2, 4, 8, 16), {"c4": 1.875}),
    (0.0316, 0.0046, (2, 4, 8, 16, 64), {"m4": 4, "r4": 7.625}),
    (0.0330, 0.00375, _TO_96, {"m5": 4, "r5": 8}),
    (0.0350, 0.00375, _C5, {"c5": 2}),
    (0.0295, 0.003375, _TO_96, {"m5a": 4, "r5a": 8}),
    (0.0317, 0.0034, _TO_96, {"c5a": 2}),
    (0.0410, 0.003875, _TO_96, {"m5d": 4, "r5d": 8}),
    (0.0402, 0.0039, _C5, {"c5d": 2}),
    (0.0445, 0.00375, _TO_96, {"m5n": 4, "r5n": 8}),
    (0.0330, 0.00375, _TO_128, {"m6i": 4, "r6i": 8}),
    (0.0350, 0.00375, _TO_128, {"c6i": 2}),
    (0.0429, 0.0041, _TO_128, {"m6id": 4, "r6id": 8, "c6id": 2}),
    (0.0297, 0.003375, (*_TO_128, 192), {"m6a": 4, "r6a": 8}),
    (0.0315, 0.003375, (*_TO_128, 192), {"c6a": 2}),
    (0.0265, 0.0030, (1, *_TO_64), {"m6g": 4, "r6g": 8}),
    (0.0280, 0.0030, (1, *_TO_64), {"c6g": 2}),
    (0.0328, 0.0031, (1, *_TO_64), {"m6gd": 4, "r6gd": 8, "c6gd": 2}),
    (0.0348, 0.0039, (*_TO_96, 192), {"m7i": 4, "r7i": 8}),
    (0.0368, 0.0039, (*_TO_96, 192), {"c7i": 2}),
    (0.0323, 0.0039, _TO_64, {"m7i-flex": 4}),
    (0.0346, 0.0039, _TO_64, {"c7i-flex": 2}),
    (0.0400, 0.0045, (1, *_TO_128, 192), {"m7a": 4, "r7a": 8}),
    (0.0423, 0.0045, (1, *_TO_128, 192), {"c7a": 2}),
    (0.0280, 0.0032, (1, *_TO_64), {"m7g": 4, "r7g": 8}),
    (0.0299, 0.0032, (1, *_TO_64), {"c7g": 2}),
    (0.0366, 0.0041, (*_TO_128, 192), {"m8i": 4, "r8i": 8}),
    (0.0387, 0.0041, (*_TO_128, 192), {"c8i": 2}),
    (0.0309, 0.0035, (1, *_TO_96, 192), {"m8g": 4, "r8g": 8}),
    (0.0329, 0.0035, (1, *_TO_96, 192), {"c8g": 2}),
    (0.0558, 0.00375, (2, 4, 8, 16, 32, 48, 64, 96, 128), {"i4i": 8}),
)
# Families with one GPU to a machine: the rate per GPU, then as above.
_AWS_GPU: tuple[tuple[float, _Line], ...] = (
    (0.300, (0.0415, 0.00375, (4, 8, 16, 32), {"g4dn": 4})),
    (0.800, (0.0365, 0.00375, (4, 8, 16, 32, 64), {"g5": 4})),
    (0.632, (0.0282, 0.00375, (4, 8, 16, 32, 64), {"g6": 4})),
)
_GCP: tuple[_Line, ...] = (
    (0.0218, 0.00292, _TO_32, {"e2-standard": 4, "e2-highcpu": 1}),
    (0.0218, 0.00292, (2, 4, 8, 16), {"e2-highmem": 8}),
    (0.0316, 0.00424, (1, *_TO_32, 64, 96), {"n1-standard": 3.75}),
    (0.0316, 0.00424, (*_TO_32, 64, 96), {"n1-highmem": 6.5, "n1-highcpu": 0.9}),
    (0.0316, 0.00424, (*_TO_80, 96), {"n2-standard": 4, "n2-highmem": 8, "n2-highcpu": 1}),
    (0.0275, 0.00369, (*_TO_80, 96), {"n2d-standard": 4, "n2d-highmem": 8, "n2d-highcpu": 1}),
    (0.0312, 0.00354, _TO_80, {"n4-standard": 4, "n4-highmem": 8, "n4-highcpu": 2}),
    (0.0340, 0.00455, (4, 8, 16, 30, 60), {"c2-standard": 4}),
    (0.0296, 0.00396, (*_TO_32, 56, 112), {"c2d-standard": 4, "c2d-highmem": 8, "c2d-highcpu": 2}),
    (0.0347, 0.00394, (4, 8, 22, 44, 88), {"c3-standard": 4, "c3-highmem": 8, "c3-highcpu": 2}),
    (0.0296, 0.00396, (4, 8, 16, 30, 60, 90), {"c3d-standard": 4, "c3d-highmem": 8}),
    (0.0347, 0.00394, (4, 8, 16, 24, 32, 48, 96), {"c4-standard": 3.75, "c4-highmem": 7.75}),
    (0.0309, 0.00351, (1, *_TO_64, 72), {"c4a-standard": 4, "c4a-highmem": 8, "c4a-highcpu": 2}),
    (0.0249, 0.00340, (1, *_TO_48), {"t2a-standard": 4}),
    (0.0275, 0.00369, (1, *_TO_48, 60), {"t2d-standard": 4}),
)
# Azure puts the size inside the name: D*s_v5 with 4 vCPUs is Standard_D4s_v5.
_AZURE: tuple[_Line, ...] = (
    (0.0330, 0.00375, _TO_64, {"D*_v3": 4, "D*s_v3": 4, "D*s_v4": 4, "D*as_v4": 4}),
    (0.0330, 0.00375, _TO_96, {"D*_v5": 4, "D*s_v5": 4}),
    (0.0330, 0.00375, (*_TO_48, 20), {"E*s_v3": 8, "E*s_v4": 8, "E*as_v4": 8, "E*s_v5": 8}),
    (0.0410, 0.003875, _TO_64, {"D*ds_v4": 4, "D*ds_v5": 4, "D*d_v5": 4, "E*ds_v5": 8}),
    (0.0410, 0.003875, _TO_48, {"E*ds_v4": 8}),
    (0.0280, 0.00375, (4, 8, 16, 32, 48), {"D*as_v5": 4}),
    (0.0350, 0.00375, _TO_96, {"D*ls_v5": 2}),
    (0.0265, 0.0030, _TO_48, {"D*ps_v5": 4}),
    (0.0328, 0.0031, _TO_48, {"D*pds_v5": 4}),
    (0.0348, 0.0039, _TO_128, {"D*s_v6": 4, "E*s_v6": 8}),
    (0.0428, 0.00487, _TO_128, {"D*ds_v6": 4, "E*ds_v6": 8}),
    (0.0312, 0.00355, _TO_64, {"D*as_v6": 4, "E*as_v6": 8}),
    (0.0414, 0.0039, _TO_64, {"D*ads_v6": 4, "E*ads_v6": 8}),
    (0.0241, 0.00275, _TO_96, {"D*ps_v6": 4}),
    (0.0348, 0.00375, (*_TO_64, 72), {"F*s_v2": 2}),
)

# These cost the same for each GiB, whatever their vCPUs: the rate, then each size's vCPUs and GiB.
_T3 = {"small": (2, 2), "medium": (2, 4), "large": (2, 8), "xlarge": (4, 16), "2xlarge": (8, 32)}
_BY_MEMORY: dict[str, tuple[float, dict[str, tuple[int, int]]]] = {
    "t2.{}": (0.0116, _T3 | {"micro": (1, 1), "small": (1, 2)}),
    "t3.{}": (0.0104, _T3 | {"micro": (2, 1)}),
    "t3a.{}": (0.0094, _T3 | {"micro": (2, 1)}),
    "t4g.{}": (0.0084, _T3 | {"micro": (2, 1)}),
    "e2-{}": (0.00838, {"micro": (2, 1), "small": (2, 2), "medium": (2, 4)}),
    "Standard_B{}": (0.0104, {"2s": (2, 4), "2ms": (2, 8), "4ms": (4, 16), "8ms": (8, 32)}),
    "Standard_DS{}_v2": (0.0209, {"2": (2, 7), "3": (4, 14), "4": (8, 28), "5": (16, 56)}),
}


def _type_name(family: str, vcpus: int) -> str:
    if "*" in family:
        return "Standard_" + family.replace("*", str(vcpus))
    if family.endswith(("standard", "highmem", "highcpu")):
        return f"{family}-{vcpus}"
    size = {1: "medium", 2: "large", 4: "xlarge"}.get(vcpus, f"{vcpus // 4}xlarge")
    return f"{family}.{size}"


def _offerings() -> Iterator[Offering]:
    lines = [*((0.0, line) for line in (*_AWS, *_GCP, *_AZURE)), *_AWS_GPU]
    for per_gpu, (per_vcpu, per_gib, sizes, families) in lines:
        for family, gib_per_vcpu in families.items():
            for vcpus in sizes:
                gib = vcpus * gib_per_vcpu
                price = round(vcpus * per_vcpu + gib * per_gib + per_gpu, 6)
                name = _type_name(family, vcpus)
                yield Offering(name, vcpus, round(gib * GIB), price, gpus=1 if per_gpu else 0)
    for pattern, (per_gib, shapes) in _BY_MEMORY.items():
        for size, (vcpus, gib) in shapes.items():
            yield Offering(pattern.format(size), vcpus, gib * GIB, round(gib * per_gib, 6), gpus=0)


@cache
def built_in_offerings() -> dict[str, Offering]:
    """Every type that the table prices, by name."""
    return {offering.instance_type: offering for offering in _offerings()}
