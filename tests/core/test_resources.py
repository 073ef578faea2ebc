import os

import pytest

from taxobayes.core import resources
from taxobayes.core.errors import UsageError
from taxobayes.core.resources import Resources, format_size, parse_size


@pytest.fixture
def cgroups(tmp_path, monkeypatch):
    """Lays out a cgroup file system as the kernel shows it."""

    def lay_out(membership, files):
        for name, text in {"membership": membership, **files}.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text + "\n")

    monkeypatch.setattr(resources, "_CGROUPS", tmp_path)
    monkeypatch.setattr(resources, "_MEMBERSHIP", tmp_path / "membership")
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: set(range(16)), raising=False)
    return lay_out


@pytest.mark.parametrize(
    ("text", "size"),
    [
        ("8G", 8 << 30),
        ("8g", 8 << 30),
        (" 1.5 GB ", 3 << 29),
        ("512MiB", 512 << 20),
        ("4.GB", 4 << 30),
        ("2T", 2 << 40),
        ("1000", 1000),
    ],
)
def test_sizes_as_people_write_them(text, size):
    assert parse_size(text) == size


@pytest.mark.parametrize("text", ["", "G", "-1G", "8X", "1,5G", "8G8"])
def test_not_a_size(text):
    with pytest.raises(UsageError, match="not a size"):
        parse_size(text)


@pytest.mark.parametrize(
    ("size", "text"), [(0, "0 B"), (1023, "1023 B"), (1536, "1.5 KB"), (8 << 30, "8.0 GB")]
)
def test_format_size(size, text):
    assert format_size(size) == text


def test_tightest_enclosing_cgroup_wins(cgroups):
    cgroups(
        "0::/job/step",
        {
            "job/step/cpu.max": "max 100000",
            "job/step/memory.max": "9000",
            "job/cpu.max": "250000 100000",
            "job/memory.max": "5000",
            "memory.max": "max",
        },
    )
    assert Resources.of() == (3, 5000)


def test_version_1_cgroups(cgroups):
    cgroups(
        "4:cpu,cpuacct:/job\n3:memory:/job",
        {
            "cpu,cpuacct/cpu.cfs_quota_us": "-1",
            "cpu,cpuacct/cpu.cfs_period_us": "100000",
            "cpu,cpuacct/job/cpu.cfs_quota_us": "400000",
            "cpu,cpuacct/job/cpu.cfs_period_us": "100000",
            "memory/job/memory.limit_in_bytes": "7000",
        },
    )
    assert Resources.of() == (4, 7000)


def test_without_cgroups_the_machine_is_the_limit(cgroups):
    assert Resources.of() == (16, os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES"))


def test_given_limits_win():
    assert Resources.of(5, "1K") == Resources.of(5, 1024) == (5, 1024)


def test_no_threads():
    with pytest.raises(UsageError, match="--threads"):
        Resources.of(0)
