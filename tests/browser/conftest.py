import pytest
from playwright.sync_api import sync_playwright

from tests.browser.firefox import FirefoxParticipantPage, close_windows, run_firefox
from tests.browser.participant_page import ParticipantPage
from tests.browser.served_study import ServedStudy
from tests.support import find_program

DISABLED_FEATURES = [
    # Each new window would load these, which doubles the cost of a test.
    *["SpareRendererForSitePerProcess", "WebUIOmniboxAimPopup", "WebUIOmniboxPopup"],
    # From Playwright's default list, which this option overrides.
    *["DestroyProfileOnBrowserClose", "HttpsUpgrades", "MediaRouter", "OptimizationHints", "PaintHolding"],
]
CHROMIUM_ARGUMENTS = [
    f"--disable-features={','.join(DISABLED_FEATURES)}",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-gpu",
    "--disable-quic",
    "--disable-sync",
    "--no-first-run",
    "--no-proxy-server",
    # Only loopback resolves. The host name lab.test gives an insecure context, like a server on plain HTTP.
    "--host-resolver-rules=MAP lab.test 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost",
]


# Package scope: Playwright's event loop would conflict with the event loops of other tests.
@pytest.fixture(scope="package")
def playwright():
    with sync_playwright() as instance:
        yield instance


@pytest.fixture(scope="package")
def browser(playwright):
    path = find_program("chromium", "chromium-browser", "google-chrome")
    chromium = playwright.chromium.launch(executable_path=path, args=CHROMIUM_ARGUMENTS)
    yield chromium
    chromium.close()


@pytest.fixture
def open_page(browser):
    """`open_page(url)` opens `url` in a new browser context and returns its ParticipantPage.

    `script` runs before the page's scripts; other options go to Playwright's `new_context`.
    An uncaught JavaScript error or a Content Security Policy violation fails the test.
    """
    contexts, errors = [], []

    def open_in_new_context(url=None, *, script=None, **options):
        context = browser.new_context(**{"locale": "en-GB"} | options)
        contexts.append(context)
        context.on("weberror", lambda event: errors.append(event.error))
        context.on("console", lambda line: "Content Security" in line.text and errors.append(line.text))
        if script:
            context.add_init_script(script)
        tab = ParticipantPage(context.new_page())
        return tab.open_url(url) if url else tab

    yield open_in_new_context
    for context in contexts:
        context.close()
    assert not errors


@pytest.fixture(scope="package")
def firefox(tmp_path_factory):
    with run_firefox(tmp_path_factory.mktemp("ff")) as marionette:
        yield marionette


@pytest.fixture(params=["chromium", "firefox"])
def open_in_each_browser(request):
    """`open_page(url)` in either browser. Firefox has one profile, but each test has a new origin."""
    if request.param == "chromium":
        yield request.getfixturevalue("open_page")
        return
    marionette = request.getfixturevalue("firefox")
    yield lambda url: FirefoxParticipantPage(marionette, url)
    close_windows(marionette)


@pytest.fixture
def serve_study(study, serve):
    """`serve_study(**settings)` returns a ServedStudy, by default without practice or questionnaire."""
    served_studies = []

    def start_server(*tables, directory=study, **settings):
        served_studies.append(ServedStudy(directory, serve, *tables, **settings))
        return served_studies[-1]

    yield start_server
    for served_study in served_studies:
        served_study.proxy.close()


@pytest.fixture
def served(serve_study):
    return serve_study()
