"""Every relative link leads to a file, and to a heading if it names one."""

import pytest
from doc_pages import PAGES, Page


@pytest.mark.parametrize("name", PAGES)
def test_links_resolve(name):
    def resolves(link: str) -> bool:
        file, _, anchor = link.partition("#")
        target = PAGES[name].parent / file if file else PAGES[name]
        return target.exists() and (not anchor or anchor in Page(target).anchors)

    assert [link for link in Page(PAGES[name]).links() if not resolves(link)] == []


def test_the_readme_leads_to_every_page():
    linked = {link.partition("#")[0] for link in Page(PAGES["README.md"]).links()}
    assert {f"docs/{name}" for name in PAGES if name != "README.md"} - linked == set()
