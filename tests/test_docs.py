"""Every relative link in the manual leads to a file, and every anchor to a heading."""

import re
from collections import Counter
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").rglob("*.md"))]


def read_prose(page):
    """The page without its fenced code, in which `#` starts a comment and not a heading."""
    return re.sub(r"^ *```.*?^ *```", "", page.read_text(), flags=re.DOTALL | re.MULTILINE)


def list_anchors(page):
    """The anchors that GitHub gives the headings. It numbers a repeated heading from 1."""
    headings = re.findall(r"^#+ +(.+)$", read_prose(page), flags=re.MULTILINE)
    slugs = Counter(re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings)
    return {*slugs, *(f"{slug}-{n}" for slug, count in slugs.items() for n in range(1, count))}


def list_links(page):
    """Each relative link as its text, the file that it leads to, and its anchor."""
    for link in re.findall(r"\]\(([^)\s]+)", read_prose(page)):
        if not re.match(r"[a-z]+:", link):
            path, _, anchor = link.partition("#")
            yield link, (page.parent / path).resolve() if path else page, anchor


def find_broken_links(page):
    return [
        link
        for link, target, anchor in list_links(page)
        if not target.exists() or (anchor and anchor not in list_anchors(target))
    ]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_resolve(page):
    assert find_broken_links(page) == []


def test_the_readme_links_to_every_page():
    linked = {target for _, target, _ in list_links(ROOT / "README.md")}
    assert [page for page in (ROOT / "docs").rglob("*.md") if page.resolve() not in linked] == []


def test_broken_links_are_found(tmp_path):
    page = tmp_path / "page.md"
    page.write_text(
        "# The `report`'s fields\n"
        "```sh\n# comment\n```\n"
        "[good](#the-reports-fields) [web](https://example.org) [file](gone.md)\n"
        "[code](page.md#comment)\n"
    )
    assert find_broken_links(page) == ["gone.md", "page.md#comment"]
