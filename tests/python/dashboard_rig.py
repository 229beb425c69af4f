"""A cluster with a dashboard, and a headless Chromium to show it in."""

import http.client
import os
import shutil
import subprocess
from contextlib import contextmanager
from urllib.parse import parse_qs, urlsplit

from programs import PROGRAMS, Programs
from waiting import wait_until


class Cluster(Programs):
    def __init__(self, folder):
        super().__init__(folder)
        self.log = self.folder / "scheduler.log"

    def start_scheduler(self, *flags):
        """Returns once it is ready, or has ended."""
        flags = ["--reconnect-timeout", "600", *flags]
        with self.log.open("w") as log:
            return super().start_scheduler(*flags, may_fail=True, stderr=log)

    def start_worker(self, name, slots=1, cache="cache"):
        flags = ["--name", name, "--slots", str(slots), "--cache-dir", self.folder / cache]
        return self.start("kernelcast-worker", "--cluster", self.file, "--log-level=error", *flags)

    def kernelcast(self, *arguments):
        """Runs the command on this cluster, and gives what it printed."""
        command = [PROGRAMS / "kernelcast", *arguments, "--cluster", self.file]
        return subprocess.check_output(command, text=True, timeout=120)

    @property
    def link(self):
        return (self.state / "dashboard.url").read_text().strip()

    @property
    def token(self):
        return parse_qs(urlsplit(self.link).query)["token"][0]

    @property
    def address(self):
        return "127.0.0.1", urlsplit(self.link).port

    def ask(self, target, method="GET", headers=None):
        """Gives the response and its body. The token goes along unless there are other headers."""
        if headers is None:
            headers = {"Authorization": f"Bearer {self.token}"}
        connection = http.client.HTTPConnection(*self.address, timeout=60)
        try:
            connection.request(method, target, headers=headers)
            response = connection.getresponse()
            return response, response.read()
        finally:
            connection.close()


def program(name):
    path = shutil.which(name)
    assert path, f"{name} is missing; scripts/packages.sh names its package"
    return path


@contextmanager
def chromium(folder, *, logs=False):
    """A WebDriver whose browser resolves no name, and does nothing of its own on the network."""
    os.environ |= {"SE_OFFLINE": "true", "SE_AVOID_STATS": "true", "no_proxy": "*"}
    from selenium import webdriver

    options = webdriver.ChromeOptions()
    options.binary_location = program("chromium")
    for flag in (
        "--headless",
        "--no-sandbox",  # It can't be had as root, nor in every container.
        "--disable-gpu",
        "--disable-background-networking",
        "--disable-component-update",
        "--disable-extensions",
        "--disable-sync",
        "--no-proxy-server",
        "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
        "--window-size=1280,1200",
        f"--user-data-dir={folder}/chromium",
    ):
        options.add_argument(flag)
    if logs:
        options.set_capability("goog:loggingPrefs", {"browser": "ALL", "performance": "ALL"})
    environment = os.environ | {"XDG_CONFIG_HOME": str(folder), "XDG_CACHE_HOME": str(folder)}
    service = webdriver.ChromeService(program("chromedriver"), env=environment)
    with webdriver.Chrome(options, service) as browser:
        yield browser


def set_screen(browser, width, height, scheme="light"):
    size = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}
    browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", size)
    features = [{"name": "prefers-color-scheme", "value": scheme}]
    browser.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": features})


def text_of(browser, selector):
    script = "return document.querySelector(arguments[0]).textContent"
    return browser.execute_script(script, selector)


def open_page(browser, link):
    browser.get(link)
    wait_until(lambda: text_of(browser, "#state") == "Live")


def kernel_named(name, result):
    """LLVM lets a function have any name."""
    import kernelcast as kc

    escaped = "".join(f"\\{byte:02x}" for byte in name.encode())
    return kc.compile(f'define i64 @"{escaped}"() {{ ret i64 {result} }}', "llvm")
