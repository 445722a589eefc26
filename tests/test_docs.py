"""The manual stays true to the product."""

import re
import runpy

import pytest

from hindsight.jobs.cli import main
from support.outside import ROOT

PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted((ROOT / "docs").glob("*.md"))]


def test_generated_pages_are_current():
    for page, write in runpy.run_path(ROOT / ".ci/generate_docs.py")["PAGES"].items():
        assert (ROOT / "docs" / page).read_text("utf-8") == write(), "run `make docs`"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere_and_examples_use_real_flags(page):
    text = page.read_text("utf-8").replace("\\\n", " ")
    links = re.findall(r"\]\((?!https?:|#)([^)#]+)", text)
    assert [link for link in links if not (page.parent / link).exists()] == []
    for name, rest in re.findall(r"^ *(?:\$ )?hindsight ([a-z]+) (.*)$", text, re.MULTILINE):
        if name in main.list_commands(None):
            params = main.get_command(None, name).params
            known = {flag for param in params for flag in (*param.opts, *param.secondary_opts)}
            own = re.split(r"[|#]", re.sub(r"\"[^\"]*\"|'[^']*'", "", rest))[0]
            assert set(re.findall(r"--[a-z][a-z0-9-]*", own)) <= known | {"--help"}, rest


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text("utf-8")
    assert [page.name for page in PAGES[2:] if f"docs/{page.name}" not in readme] == []
