"""The dashboard's page, in headless Chromium."""

import json
import signal
from urllib.parse import urlsplit

import pytest
from dashboard_rig import Cluster, chromium, kernel_named, open_page, set_screen, text_of
from waiting import wait_until

import kernelcast as kc

HOSTILE = "</td><img src=//127.0.0.1:9/x onerror=\"document.title='x'\"><b>&amp; @TOKEN@ \u202e"
FEW_PIXELS = 20

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def shared_browser(tmp_path_factory):
    with chromium(tmp_path_factory.mktemp("browser"), logs=True) as made:
        yield made


@pytest.fixture
def browser(shared_browser):
    shared_browser.get("about:blank")
    for kind in ("browser", "performance"):
        shared_browser.get_log(kind)
    set_screen(shared_browser, 1280, 1200)
    yield shared_browser
    # Scripts' errors and breaches of the policy. Some tests do cut the connection.
    assert [one for one in shared_browser.get_log("browser") if one["source"] != "network"] == []


@pytest.fixture
def cluster(tmp_path):
    with Cluster(tmp_path) as made:
        made.start_scheduler("--http", "0")
        yield made


def rows_of(browser, table):
    """Each as a dict by heading."""
    script = """
        const [head, ...rows] = document.querySelector(`#${arguments[0]} table`).rows;
        return rows.map((row) => Object.fromEntries(
          [...row.cells].map((cell, at) => [head.cells[at].textContent, cell.textContent])));"""
    return browser.execute_script(script, table)


def pixels_of(browser, canvas, variable):
    """How many of the canvas's pixels have about that colour."""
    script = """
        const canvas = document.querySelector(arguments[0]);
        const copy = new OffscreenCanvas(canvas.width + 1, canvas.height).getContext("2d");
        copy.drawImage(canvas, 1, 0);
        copy.fillStyle = getComputedStyle(document.body).getPropertyValue(arguments[1]);
        copy.fillRect(0, 0, 1, 1);
        const { data } = copy.getImageData(0, 0, canvas.width + 1, canvas.height);
        let count = 0;
        for (let at = 4; at < data.length; at += 4) {
          count += data[at + 3] && [0, 1, 2].every((i) => Math.abs(data[at + i] - data[i]) < 8);
        }
        return count;"""
    return browser.execute_script(script, canvas, variable)


def is_shown(browser, selector):
    return browser.find_element("css selector", selector).is_displayed()


def fits_the_window(browser):
    script = "const page = document.documentElement; return page.scrollWidth <= page.clientWidth"
    return browser.execute_script(script)


def point_at(browser, selector, x, y):
    """Gives the tip there. `x` counts from the right."""
    script = """
        const canvas = document.querySelector(arguments[0]);
        const { right, top } = canvas.getBoundingClientRect();
        const place = { clientX: right - arguments[1], clientY: top + arguments[2] };
        canvas.dispatchEvent(new PointerEvent("pointermove", place));
        return document.getElementById("tip").textContent;"""
    return browser.execute_script(script, selector, x, y)


def requested_hosts(browser):
    events = [json.loads(one["message"])["message"] for one in browser.get_log("performance")]
    sent = [one["params"] for one in events if one["method"] == "Network.requestWillBeSent"]
    return {
        urlsplit(one["request"]["url"]).netloc
        for one in sent
        if not one["documentURL"].startswith("chrome")
    }


def test_it_shows_a_run_with_users_text_as_text_and_fetches_nothing_else(cluster, browser):
    open_page(browser, cluster.link)
    for section in ("timeline", "workers", "kernels", "failures"):
        assert is_shown(browser, f"#{section} .empty")
    assert pixels_of(browser, "#throughput", "--done") == 0

    literal = "".join(f"\\{byte:03o}" for byte in HOSTILE.encode() + b"\xff\nmore")
    nap = kc.compile(
        f"""#include <unistd.h>
        int nap(int us) {{
          usleep(us < 0 ? -us : us);
          if (us < 0) throw "{literal}";
          return 0;
        }}""",
        "cpp",
    )
    named = kernel_named(HOSTILE, 1)
    with kc.Client(cluster.file) as client:
        futures = [client.submit(nap, 100_000) for _ in range(4)] + [client.submit(named)]
        wait_until(lambda: text_of(browser, "#waiting") == "5")
        wait_until(lambda: pixels_of(browser, "#queue", "--waiting") > FEW_PIXELS)
        cluster.start_worker(HOSTILE)
        client.gather(futures)
        assert client.submit(nap, -200_000).exception(60)
        wait_until(lambda: text_of(browser, "#failed") == "1")
        assert text_of(browser, "#done") == "5"
        for canvas, colour in [
            ("#throughput", "--done"),
            ("#throughput", "--failed"),
            ("#timeline canvas", "--failed"),
        ]:
            wait_until(lambda: pixels_of(browser, canvas, colour) > FEW_PIXELS)  # noqa: B023

        (worker,) = rows_of(browser, "workers")
        assert (worker["Name"], worker["Done"], worker["Failed"]) == (HOSTILE, "5", "1")
        kernels = {row["Name"]: row for row in rows_of(browser, "kernels")}
        assert {name: row["Done"] for name, row in kernels.items()} == {"nap": "4", HOSTILE: "1"}
        assert kernels["nap"]["Compilations"].startswith("1 ")
        assert kernels["nap"]["Cache hits"] == "0"
        (failure,) = rows_of(browser, "failures")
        assert (failure["Cause"], failure["Kernel"], failure["Worker"]) == ("error", "nap", HOSTILE)
        assert HOSTILE + "\ufffd\nmore" in failure["Message"]

        endless = client.submit(nap, 2_000_000_000)
        height = browser.find_element("css selector", "#timeline canvas").size["height"]
        tip = lambda: point_at(browser, "#timeline canvas", 2, height - 24)  # noqa: E731
        wait_until(lambda: tip().startswith("nap\nrunning for "))
        assert f"\n{HOSTILE}, slot 0, " in tip()
        wait_until(lambda: int(rows_of(browser, "workers")[0]["Load"][:-1]) > 50)
        endless.cancel()

    assert browser.title == "Kernelcast"
    assert len(browser.find_elements("css selector", "img, b")) == 1
    assert requested_hosts(browser) == {urlsplit(cluster.link).netloc}
    set_screen(browser, 360, 800)
    assert fits_the_window(browser)


def test_it_says_when_the_scheduler_is_away_and_carries_on_with_the_next(cluster, browser):
    cluster.start_worker("a")
    with kc.Client(cluster.file) as client:
        client.submit(kernel_named("one", 1)).result(60)
    open_page(browser, cluster.link)
    assert text_of(browser, "#done") == "1"

    cluster.stop_scheduler(signal.SIGUSR1)
    wait_until(lambda: text_of(browser, "#state") == "Disconnected")
    assert is_shown(browser, "#trouble")
    assert text_of(browser, "#done") == "1"

    cluster.start_scheduler("--http", "0")
    wait_until(lambda: (text_of(browser, "#done"), text_of(browser, "#joined")) == ("0", "1"))
    assert text_of(browser, "#state") == "Live"
    assert not is_shown(browser, "#trouble")

    cluster.stop_scheduler(signal.SIGUSR1)
    (cluster.state / "dashboard.token").unlink()
    cluster.start_scheduler("--http", "0")
    wait_until(lambda: "another token" in text_of(browser, "#trouble"))


def test_it_follows_the_systems_colours(cluster, browser):
    open_page(browser, cluster.link)
    script = "return getComputedStyle(document.body).backgroundColor.match(/\\d+/)[0]"
    assert int(browser.execute_script(script)) > 200
    set_screen(browser, 1280, 1200, "dark")
    assert int(browser.execute_script(script)) < 50
    wait_until(lambda: pixels_of(browser, "#queue", "--line") > FEW_PIXELS)


# Makes each answer tell of 200 copies of its one worker, with 32 slots that have each run a task.
MANY_WORKERS = """
    const real = window.fetch;
    window.fetch = async (...request) => {
      const data = await (await real(...request)).json();
      data.workers = Array.from({ length: 200 }, (_, index) => (
        { ...data.workers[0], number: 100 + index, name: `node-${index + 1}`, slots: 32 }));
      data.spans = data.workers.flatMap(({ number }) => Array.from({ length: 32 }, (_, slot) => (
        [number, 0, slot, 0, 1e6 * data.now_s - 5e5, 5e5, 5e5, 1, 0])));
      return Response.json(data);
    };"""


def test_two_hundred_workers_can_be_scrolled_and_filtered(cluster, browser):
    cluster.start_worker("real")
    open_page(browser, cluster.link)
    wait_until(lambda: text_of(browser, "#joined") == "1")
    browser.execute_script(MANY_WORKERS)
    wait_until(lambda: text_of(browser, "#joined") == "200")
    browser.find_element("id", "pause").click()
    assert text_of(browser, "#state") == "Paused"
    names = [row["Name"] for row in rows_of(browser, "workers")]
    assert names == [f"node-{number}" for number in range(1, 201)]
    assert browser.execute_script("return document.body.offsetHeight") < 1500
    assert pixels_of(browser, "#timeline canvas", "--mixed") > FEW_PIXELS

    assert "node-1, slot 0" in point_at(browser, "#timeline canvas", 2, 2)
    browser.execute_script("document.querySelector('.lanes').scrollTop = 1e6")
    assert "node-200, slot 31" in point_at(browser, "#timeline canvas", 2, 319)

    browser.find_element("id", "filter").send_keys("DE-157")
    assert [row["Name"] for row in rows_of(browser, "workers")] == ["node-157"]
    assert "node-157, slot 0" in point_at(browser, "#timeline canvas", 2, 2)
    set_screen(browser, 360, 800)
    assert fits_the_window(browser)
