"""A check of the page's ES modules that the linter cannot make."""

import re

from tests.browser.screens import read_page_scripts


def test_every_export_is_imported():
    scripts = read_page_scripts()
    exported = set(
        re.findall(r"^export (?:async )?(?:function|const|let|class) (\w+)", scripts, re.MULTILINE)
    )
    imported = set(re.findall(r"\w+", " ".join(re.findall(r"^import \{(.*?)\}", scripts, re.M | re.S))))
    assert exported == imported and exported
