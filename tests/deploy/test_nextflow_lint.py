"""The parameters, the profiles, the strict syntax and nf-core's rules."""

import json
import os
import re
import shutil
import subprocess

import pytest

from taxobayes import __version__
from taxobayes.methods import METHODS
from tests.deploy.nextflow import PIPELINE, PLUGIN, Nextflow
from tests.world import rows_of

GROUPS = json.loads((PIPELINE / "nextflow_schema.json").read_text())["$defs"].values()
RULES = {name: rule for group in GROUPS for name, rule in group["properties"].items()}
MODULES = sorted(PIPELINE.glob("modules/taxobayes/*/*/main.nf"))


def test_the_schema_has_the_configs_parameters_and_defaults():
    block = re.search(
        r"^params \{(.*?)^\}", (PIPELINE / "nextflow.config").read_text(), re.M | re.S
    )
    lines = re.findall(r"(\w+) += (.*)", block[1].replace("'", '"'))
    defaults = {name: json.loads(value) or None for name, value in lines}
    assert defaults == {name: rule.get("default") for name, rule in RULES.items()}
    assert set(RULES["method"]["enum"]) == set(METHODS)


def test_every_part_names_this_version():
    assert RULES["image"]["default"] == f"taxobayes:{__version__}"
    assert f"nf-taxobayes@{__version__}" in (PIPELINE / "nextflow.config").read_text()
    for module in MODULES:
        assert f'"taxobayes:{__version__}"' in module.read_text()
        assert f"taxobayes=={__version__}" in module.with_name("environment.yml").read_text()


def test_bad_parameters_are_named(nextflow):
    (nextflow.out / "database").mkdir(parents=True)
    good = {"input": ".", "outdir": "out", "db": "db"}
    cases = {
        "no parameter --imput": {"imput": "."},
        "--mode must be one of": {"mode": "fast"},
        "--shards cannot be '0'": {"shards": 0},
        "--rank cannot be": {"rank": "genus; id"},
        "--classify_args needs a value": {"classify_args": True},
        "--input: absent.csv: No such file": {"input": "absent.csv"},
        "Give --outdir": {"outdir": None},
        "Give --db": {"db": None},
        "are for building": {"shards": 2},
        "only be used in --mode service": {"db": "grpc://localhost:1", "mode": "scatter"},
        "would replace the one in --db": {"db": "out/database", "genomes": "."},
    }
    as_text = {"db": None, "genomes": ".", "shards": "3", "skip_multiqc": "false"}
    file = nextflow.folder / "cases.json"
    file.write_text(json.dumps([good | case for case in [as_text, *cases.values()]]))
    nextflow.finish(nextflow.script("parameters.nf", cases=file))
    settings, *answers = json.loads((nextflow.folder / "answers.json").read_text())
    assert (settings["shards"], settings["skip_multiqc"], settings["mode"]) == (
        3,
        False,
        "embedded",
    )
    for message, answer in zip(cases, answers, strict=True):
        assert message in answer


def test_help_lists_every_parameter(nextflow):
    output = nextflow.finish(nextflow.start("run", PIPELINE, "--help"))
    assert set(re.findall(r"^  --(\w+)", output, re.M)) == set(RULES)


def test_the_test_profile_classifies_the_demo(nextflow):
    nextflow.pipeline("-profile", "test", skip_multiqc=True)
    assert len(rows_of(nextflow.out / "samples/demo.calls.tsv")) == 2000


def test_each_profile_turns_its_feature_on(nextflow):
    engines = ["docker", "podman", "singularity", "apptainer", "conda"]
    profiles = ",".join([*engines, "slurm"])
    output = nextflow.finish(nextflow.start("config", "-flat", "-profile", profiles, PIPELINE))
    expected = {"process.executor = 'slurm'", *(f"{it}.enabled = true" for it in engines)}
    assert expected < set(output.splitlines())


@pytest.mark.parametrize(
    ("params", "processes"),
    [
        ({"mode": "scatter", "shards": 2}, "BUILD FINALISE INFO SCORE COMBINE"),
        ({"db": PIPELINE / "conf", "audit": True, "keep": 562}, "ADD AUDIT INFO CLASSIFY EXTRACT"),
    ],
    ids=["scatter", "update"],
)
def test_the_stubs_run(nextflow, world, params, processes):
    sheet = PIPELINE / "assets/samples.csv"
    output = nextflow.pipeline("-stub", input=sheet, genomes=world.table(), **params)
    ran = set(re.findall(r":(?:TAXOBAYES_)?([A-Z]+) \(", output))
    assert ran == {*processes.split(), "REPORT", "MERGE", "MULTIQC"}


def test_the_scripts_compile_in_the_strict_syntax(tool, tmp_path):
    """Our config is left out: this parser, unlike later ones, keeps inputs from its closures."""
    strict = Nextflow(tool("nextflow-strict"), tmp_path)
    run = strict.start("-C", strict.config(PLUGIN), "run", PIPELINE, "--help")
    assert "--outdir" in strict.finish(run)
    (tmp_path / "loose.nf").write_text("workflow { for (i in 1..2) println(i) }")
    assert "Script compilation failed" in strict.finish(strict.start("run", "loose.nf"), status=1)


def test_nf_core_modules_lint_passes(tool, tmp_path):
    """The linter reads two schemas from a clone of nf-core's modules, which no package carries.

    Ours ask only for the required fields. The linter's other checks are its own.
    """
    clone = tmp_path / "clone"
    for part in ("modules/taxobayes", "tests"):
        shutil.copytree(PIPELINE / part, clone / part)
    shutil.copy(PIPELINE / ".nf-core.yml", clone)
    for name, required in {
        "meta": ["name", "description", "keywords", "authors", "output", "tools"],
        "environment": ["channels", "dependencies"],
    }.items():
        schema = {"type": "object", "required": required}
        (clone / "modules" / f"{name}-schema.json").write_text(json.dumps(schema))
    git = "git -c user.name=test -c user.email=test@localhost"
    tracking = ("remote add -f origin .", "branch -u origin/main")
    for command in ("init -b main", "add .", "commit -m modules", *tracking):
        subprocess.run(f"{git} {command}".split(), cwd=clone, check=True, capture_output=True)
    (tmp_path / "nextflow").symlink_to(tool("nextflow-strict"))  # it needs 25.04.4 or newer
    run = subprocess.run(
        [
            tool("nf-core"),
            "modules",
            "--git-remote",
            clone.as_uri(),
            "--branch",
            "main",
            "lint",
            "--all",
        ],
        cwd=clone,
        env={
            **os.environ,
            **dict.fromkeys(["XDG_CONFIG_HOME", "XDG_CACHE_HOME"], str(tmp_path)),
            "PATH": f"{tmp_path}{os.pathsep}{os.environ['PATH']}",
            "NFCORE_NO_VERSION_CHECK": "1",
            "COLUMNS": "200",
        },
        capture_output=True,
        text=True,
    )
    assert run.returncode == 0, run.stdout + run.stderr
    assert int(re.search(r"(\d+) Tests Passed", run.stdout)[1]) > 30 * len(MODULES) > 0
    assert re.search(r" 0 Test Warnings", run.stdout), run.stdout
