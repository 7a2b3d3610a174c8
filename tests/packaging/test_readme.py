import re
import shlex
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]
README = (ROOT / "README.md").read_text(encoding="utf-8")


def test_the_examples_run_as_written(tmp_path):
    commands = re.findall(r"^(alsobought \w+ .*?) *(?:#.*)?$", README.split("## Use")[1], re.MULTILINE)
    (script,) = re.findall(r"```python\n(.*?)```", README, re.DOTALL)
    assert len(commands) == 4
    for arguments in [*(["-m", *shlex.split(command)] for command in commands), ["-c", script]]:
        done = subprocess.run([sys.executable, *arguments], cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
    assert "COF-01" in done.stdout


def test_every_link_between_pages_leads_somewhere():
    for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]:
        for target in re.findall(r"\]\(([^)#:]+)[#)]", page.read_text(encoding="utf-8")):
            assert (page.parent / target).exists(), f"{page.name} links to {target}"
