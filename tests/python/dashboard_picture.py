"""Remakes docs/dashboard.png from a real run of a minute. After `./dev build`:

.venv/bin/python tests/python/dashboard_picture.py docs/dashboard.png
"""

import os
import random
import sys
import tempfile
import time

import loopback
from dashboard_rig import Cluster, chromium, open_page, set_screen

# The tasks sleep in place of working, so that any machine can stand in for a dozen cores.
PRELUDE = "#include <unistd.h>\n#include <stdexcept>\n"
SOURCES = {
    "load_tile": "int load_tile(int us) { return usleep(us); }",
    "simulate": "int simulate(int us, int tile) { return usleep(us) + tile; }",
    "fit_model": """int fit_model(int us, bool singular) {
        usleep(us);
        if (singular) throw std::domain_error("the matrix is singular at step 412");
        return 0;
    }""",
    "score": "int score(int us, int model) { return usleep(us) - model; }",
}


def work(cluster):
    """Returns while the last tasks still run, with what keeps them alive."""
    import kernelcast as kc

    kernels = [kc.compile(PRELUDE + source, "cpp") for source in SOURCES.values()]
    load_tile, simulate, fit_model, score = kernels
    chance = random.Random(4)

    def about(seconds):
        return int(1e6 * seconds * chance.lognormvariate(0, 0.45))

    def wait_for(futures, left):
        while sum(not future.done() for future in futures) > left:
            time.sleep(0.1)

    client = kc.Client(cluster.file)
    tiles = [client.submit(load_tile, about(0.4)) for _ in range(200)]
    wait_for(tiles, 20)
    runs = [client.submit(simulate, about(0.8), tile) for tile in tiles]
    wait_for(runs, 130)
    cluster.start_worker("node-03", 4)
    wait_for(runs, 8)
    fits = [client.submit(fit_model, about(2), index in (9, 21, 30)) for index in range(48)]
    fits.append(client.submit(fit_model.options(timeout=4), 60_000_000, False))
    wait_for(fits, 6)
    scores = [client.submit(score, about(0.25), 0) for _ in range(400)]
    wait_for(scores, 30)
    runs += [client.submit(simulate, about(0.8), tile) for tile in tiles]
    wait_for(runs, 90)
    return client, runs


def main(path):
    loopback.enter_namespace()
    with tempfile.TemporaryDirectory() as folder, Cluster(folder) as cluster:
        os.environ["KERNELCAST_CACHE_DIR"] = f"{folder}/client"
        cluster.start_scheduler("--http", "0")
        cluster.start_worker("node-01", 4)
        cluster.start_worker("node-02", 4, cache="another")
        with chromium(folder) as browser:
            set_screen(browser, 1280, 1200)
            open_page(browser, cluster.link)
            client, _futures = work(cluster)
            with client:
                set_screen(
                    browser, 1280, browser.execute_script("return document.body.offsetHeight")
                )
                browser.save_screenshot(path)


if __name__ == "__main__":
    main(sys.argv[1])
