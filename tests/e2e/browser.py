"""Headless Chromium, and the web page as a user handles it."""

import os
import shutil
from contextlib import suppress
from urllib.parse import parse_qsl, urlencode, urlsplit

from harness import logpond, wait_until

FLAGS = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync",
         "--disable-background-networking", "--disable-component-update", "--no-proxy-server",
         "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]

SEARCHING = "#records-view:not([hidden]):is(.counting, :has([aria-busy], .stale))"

# The page gives searches short time limits, and on a slow machine it would get partial answers.
# With `held`, a test decides which request is slow: those that match wait for their release.
WRAP_FETCH = r"""{
    const real = fetch;
    window.held = {pattern: null, releases: []};
    window.fetch = async (url, rest) => {
        if (held.pattern?.test(url)) await new Promise(release => held.releases.push(release));
        return real(url.replace(/timeout=(\d{3}ms|\ds)/, "timeout=15s"), rest);
    };
}"""

# WebDriver's codes.
TAB, ENTER, SHIFT, ESCAPE, END, HOME, LEFT, UP, RIGHT, DOWN = (
    "\ue004\ue007\ue008\ue00c\ue010\ue011\ue012\ue013\ue014\ue015")


def start_chromium():
    # Imported here, since "make check" collects this file without having Selenium.
    from selenium import webdriver
    from selenium.webdriver.chrome.service import Service

    driver = shutil.which("chromedriver")
    assert driver, "chromium-driver is missing; install that package"
    options = webdriver.ChromeOptions()
    for flag in FLAGS + (["--no-sandbox"] if os.geteuid() == 0 else []):
        options.add_argument(flag)
    options.set_capability("goog:loggingPrefs", {"browser": "SEVERE"})
    chromium = webdriver.Chrome(service=Service(driver), options=options)
    chromium.execute_cdp_cmd("Page.addScriptToEvaluateOnNewDocument", {"source": WRAP_FETCH})
    return chromium


class Page:
    """Elements are named by CSS selectors."""

    def __init__(self, driver, server):
        self.driver = driver
        self.server = server
        self.resize(1280, 800)
        self.prefer("light")
        self.emulate("Emulation.setTimezoneOverride", timezoneId="UTC")

    def emulate(self, command, **parameters):
        return self.driver.execute_cdp_cmd(command, parameters)

    def resize(self, width, height, mobile=False, scale=1):
        self.emulate("Emulation.setDeviceMetricsOverride", width=width, height=height,
                     deviceScaleFactor=scale, mobile=mobile)

    def prefer(self, scheme):
        self.emulate("Emulation.setEmulatedMedia",
                     features=[{"name": "prefers-color-scheme", "value": scheme}])

    def open(self, **query):
        """Opens the address that `logpond web` prints, and then the query."""
        address = logpond("web", "-c", self.server.config).stdout.strip()
        self.driver.get(address)
        if query:
            self.driver.get(urlsplit(address)._replace(query=urlencode(query)).geturl())

    def query(self):
        return dict(parse_qsl(urlsplit(self.driver.current_url).query))

    def script(self, code, *arguments):
        return self.driver.execute_script(code, *arguments)

    def texts(self, selector):
        """Of the visible elements."""
        return self.script("return [...document.querySelectorAll(arguments[0])]"
                           ".filter(e => e.checkVisibility()).map(e => e.textContent)", selector)

    def count(self, selector):
        return self.script("return document.querySelectorAll(arguments[0]).length", selector)

    def expect(self, selector, *texts):
        wait_until(lambda: self.texts(selector) == list(texts),
                   lambda: f"{selector} shows {self.texts(selector)}, not {list(texts)}")

    def expect_part(self, selector, part):
        wait_until(lambda: any(part in text for text in self.texts(selector)),
                   lambda: f"{selector} shows {self.texts(selector)}, without {part!r}")

    def expect_messages(self, *messages):
        self.expect("#records:not([aria-busy]) summary .message > bdi", *messages)

    def find(self, selector, text="", unless=":not(*)"):
        """Waits for it, and for a moment when nothing matches `unless`."""
        return wait_until(lambda: self.script(
            "return !document.querySelector(arguments[2]) &&"
            "[...document.querySelectorAll(arguments[0])]"
            ".find(e => e.checkVisibility() && e.textContent.includes(arguments[1]))",
            selector, text, unless),
            lambda: f"there is no {selector} with {text!r}, or there is still {unless}")

    def click(self, selector, text=""):
        """Waits for a search's answers first, since each may move or replace what is clicked."""
        from selenium.common import exceptions

        def try_to_click():
            with suppress(exceptions.StaleElementReferenceException,
                          exceptions.ElementClickInterceptedException):
                self.find(selector, text, unless=SEARCHING).click()
                return True

        wait_until(try_to_click, lambda: f"{selector} is always replaced or covered")

    def hold(self, pattern):
        """Requests whose address matches wait from now on."""
        self.script("held.pattern = new RegExp(arguments[0])", pattern)

    def release(self):
        """Lets the waiting requests go, the newest first, and gives how many there were."""
        return self.script("held.pattern = null;"
                           "return held.releases.splice(0).reverse().map(go => go()).length")

    def choose(self, menu, text):
        self.find(menu, unless=SEARCHING).find_element("xpath", f"option[. = '{text}']").click()

    def actions(self):
        from selenium.webdriver import ActionChains
        return ActionChains(self.driver, duration=0)

    def press(self, *keys):
        self.actions().send_keys(*keys).perform()

    def tab_to(self, selector):
        """Presses Tab until that element has the focus."""
        for _ in range(200):
            if self.script("return document.activeElement.matches(arguments[0])", selector):
                return
            self.press(TAB)
        raise AssertionError(f"Tab does not reach {selector}")

    def is_in_view(self, selector):
        """Whether its middle is on the screen, with nothing over it."""
        return self.script("""const box = arguments[0].getClientRects()[0];
            return arguments[0].contains(document.elementFromPoint(
                box.x + box.width / 2, box.y + box.height / 2))""", self.find(selector))

    def search(self, filter):
        self.find("#filter").clear()
        self.find("#filter").send_keys(filter, ENTER)

    def drag(self, selector, start, end):
        """From one fraction of the element's width to another."""
        box = self.find(selector).rect
        actions = self.actions()
        y = box["y"] + box["height"] / 2
        pointer = actions.w3c_actions.pointer_action
        pointer.move_to_location(box["x"] + start * box["width"], y).pointer_down()
        pointer.move_to_location(box["x"] + end * box["width"], y).pointer_up()
        actions.perform()

    def errors(self):
        """Exceptions and breaches of the content security policy, since the last call."""
        return [entry["message"] for entry in self.driver.get_log("browser")
                if entry["source"] != "network"]
