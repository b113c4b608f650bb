"""Accessibility checks with axe-core."""

from pathlib import Path

from tests.support import skip_or_fail

AXE_PATH = Path(__file__).parent / "node_modules" / "axe-core" / "axe.min.js"
RUN_AXE = """async (options) => {
  document.getAnimations().forEach((animation) => animation.finish());
  const { violations } = await axe.run(options);
  return violations.map(({ id, nodes }) => `${id}: ${nodes.map(({ html }) => html)}`);
}"""
HAS_HORIZONTAL_OVERFLOW = "() => document.documentElement.scrollWidth > document.documentElement.clientWidth"


def read_axe_script():
    if not AXE_PATH.exists():
        skip_or_fail("needs axe-core: run npm install in tests/browser")
    return AXE_PATH.read_text(encoding="utf-8")


def find_violations(tab):
    """Check `tab`, opened with `script=read_axe_script()`, in the light and dark colour schemes."""
    tab.page.emulate_media(color_scheme="light")
    violations = tab.evaluate(RUN_AXE, {})
    tab.page.emulate_media(color_scheme="dark")  # Only the colours differ.
    violations += tab.evaluate(RUN_AXE, {"runOnly": ["color-contrast", "link-in-text-block"]})
    return violations + ["horizontal overflow"] * tab.evaluate(HAS_HORIZONTAL_OVERFLOW)
