import subprocess


def test_the_runtime_starts(tool):
    run = subprocess.run([tool("nextflow"), "-version"], capture_output=True, text=True, check=True)
    assert "version 24.10" in run.stdout
