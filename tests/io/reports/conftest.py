import shutil
from pathlib import Path

import pytest

PROGRAMS = {"chromium": ("chromium", "chromium-browser"), "firefox": ("firefox-esr", "firefox")}
# Firefox plays nothing on a machine with no sound card, unless it is given a mock of one.
MOCK_SOUND = {"media.cubeb.force_mock_context": True, "media.cubeb.sandbox": False}
LOCAL = ("file:", "data:", "http://127.0.0.1:")


@pytest.fixture(scope="module", params=PROGRAMS)
def browser(request):
    from playwright.sync_api import Error, sync_playwright  # here, so that the other tests run without it

    if not (program := next(filter(None, map(shutil.which, PROGRAMS[request.param])), None)):
        pytest.skip(f"no {request.param} on PATH")
    with sync_playwright() as playwright:
        if request.param == "chromium":
            browser = playwright.chromium.launch(executable_path=program)
        else:  # Playwright drives a stock Firefox by WebDriver BiDi, of which it may ask more than Firefox has.
            browser = playwright.firefox.launch(
                channel="moz-firefox", executable_path=program, firefox_user_prefs=MOCK_SOUND
            )
            try:
                browser.new_page().close()
            except Error as error:
                pytest.skip(f"this Playwright cannot drive this Firefox: {error.message}")
        yield browser
        browser.close()


@pytest.fixture
def visit(browser):
    """Opens a page. Any console error, or any request that leaves this machine, fails the test."""
    page, faults = browser.new_page(), []
    page.on("console", lambda message: message.type == "error" and faults.append(message.text))
    page.on("pageerror", lambda error: faults.append(str(error)))
    page.on("request", lambda request: request.url.startswith(LOCAL) or faults.append(request.url))

    def go(path, anchor=""):
        page.goto(Path(path).resolve().as_uri() + anchor)
        return page

    go.faults, go.page = faults, page
    yield go
    page.close()
    assert not faults
