"""The manual's examples run, and its links lead somewhere."""

import importlib
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest

import taxobayes
from taxobayes import api
from tests.world import COMMAND

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def test_python_examples(tmp_path, monkeypatch, capsys):
    shutil.copytree(Path(taxobayes.__file__).parent / "demo_data", tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    examples = re.findall(r"(?s)```python\n(.*?)```", (ROOT / "docs" / "python.md").read_text())
    exec("\n".join(examples), {})
    assert "10710 Lambdavirus lambda" in capsys.readouterr().out
    assert (tmp_path / "study.html").exists()


def test_first_steps(tmp_path):
    page = (ROOT / "docs" / "first-steps.md").read_text()
    blocks = re.findall(r"(?s)```sh\n(.*?)```", page)
    script = [f'taxobayes() {{ {shlex.join(COMMAND)} "$@"; }}', *blocks]
    done = subprocess.run(
        ["bash", "-ec", "\n".join(script)], cwd=tmp_path, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    assert re.search(r"(?m)^Escherichia coli\t600\t0.196512\t", done.stdout)
    assert re.findall(r"([\d,]+) classified", done.stderr) == ["1,900", "1,900", "1,500", "1,500"]


def test_the_python_page_has_every_public_name_and_field():
    page = (ROOT / "docs" / "python.md").read_text()
    assert [name for name in api.__all__ if not re.search(rf"(`|api\.){name}\b", page)] == []
    for name, fields in re.findall(r"(?m)^\| `([A-Z]\w+)` \| (`.*)", page):
        assert set(getattr(api, name)._fields) <= set(re.findall(r"`(\w+)`", fields))


def test_type_checkers_see_the_same_public_names():
    imports = re.findall(r"from (\S+) import (\w+) as", Path(api.__file__).read_text())
    assert sorted(name for _, name in imports) == dir(api)
    for module, name in imports:
        assert getattr(api, name) is getattr(importlib.import_module(module), name)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    for file, anchor in re.findall(r"\]\((?!\w+:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text().lower())
            assert anchor in [re.sub(r"[^\w -]", "", it).replace(" ", "-") for it in headings]


def test_the_readme_lists_every_page():
    assert not [page.name for page in PAGES[1:] if f"docs/{page.name}" not in PAGES[0].read_text()]
