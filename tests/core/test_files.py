import os
from pathlib import Path

import pytest

from taxobayes.core.errors import OutputError
from taxobayes.core.files import Outputs, replacing

FULL_DISK = Path("/dev/full")


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.mark.parametrize("durable", [False, True])
def test_files_appear_only_at_the_end(tmp_path, durable):
    old, new = tmp_path / "old", tmp_path / "new"
    old.write_bytes(b"before")
    with Outputs(durable=durable) as outputs:
        outputs.open(old).write(b"after")
        outputs.open(new)
        outputs.write(new, b"one")
        outputs.write(new, b"two")
        assert old.read_bytes() == b"before"
        assert not new.exists()
    assert contents(tmp_path) == {"old": b"after", "new": b"onetwo"}


def test_interruption_leaves_the_folder_as_it_was(tmp_path):
    (tmp_path / "old").write_bytes(b"before")
    with pytest.raises(KeyboardInterrupt), Outputs() as outputs:
        outputs.open(tmp_path / "old").write(b"after")
        outputs.open(tmp_path / "new").write(b"after")
        raise KeyboardInterrupt
    assert contents(tmp_path) == {"old": b"before"}


@pytest.mark.skipif(not FULL_DISK.exists(), reason="needs /dev/full")
@pytest.mark.parametrize("size", [1, 1 << 20], ids=["on closing", "on writing"])
def test_full_disk_fails_the_whole_group(tmp_path, size):
    with pytest.raises(OutputError, match="/dev/full: cannot write"), Outputs() as outputs:
        outputs.open(tmp_path / "calls").write(b"whole")
        outputs.open(FULL_DISK)
        outputs.write(FULL_DISK, bytes(size))
    assert contents(tmp_path) == {}


@pytest.mark.parametrize(("name", "cause"), [(".", "it is a folder"), ("no/file", "No such file")])
def test_unwritable_path_is_named(tmp_path, name, cause):
    with pytest.raises(OutputError, match=cause) as caught, replacing(tmp_path / name):
        pass
    assert str(tmp_path / name) in str(caught.value)


def test_link_is_written_through(tmp_path):
    (tmp_path / "link").symlink_to("target")
    with replacing(tmp_path / "link") as file:
        file.write(b"text")
    assert (tmp_path / "link").is_symlink()
    assert (tmp_path / "target").read_bytes() == b"text"


def test_longest_file_name(tmp_path):
    with replacing(tmp_path / ("n" * 255)) as file:
        file.write(b"text")
    assert contents(tmp_path) == {"n" * 255: b"text"}


def test_pipe_is_written_in_place_and_its_closing_is_an_error(tmp_path):
    pipe = tmp_path / "pipe"
    os.mkfifo(pipe)
    reader = os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)
    with replacing(pipe) as file:
        file.write(b"text")
    assert os.read(reader, 10) == b"text"
    with pytest.raises(OutputError, match="Broken pipe"), replacing(pipe) as file:
        os.close(reader)
        file.write(b"text")


def test_a_file_that_the_shell_opened_is_appended_to(tmp_path):
    (tmp_path / "all").write_bytes(b"earlier ")
    with (tmp_path / "all").open("ab") as shell, replacing(Path(f"/dev/fd/{shell.fileno()}")) as it:
        it.write(b"later")
    assert contents(tmp_path) == {"all": b"earlier later"}
