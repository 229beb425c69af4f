"""The scheduler's HTTP server: its address, its token and its bounds."""

import json
import re
import signal
import socket
from contextlib import ExitStack, suppress
from pathlib import Path

import pytest
from dashboard_rig import Cluster
from waiting import wait_until

import kernelcast as kc

ASSETS = Path(__file__).parents[2] / "dashboard" / "assets"
TARGETS = ["/", "/metrics", "/data.json", *(f"/{file.name}" for file in sorted(ASSETS.iterdir()))]
SAMPLE_TOKEN = "kc1_0123456789abcdef0123456789abcdef"


@pytest.fixture
def cluster(tmp_path):
    with Cluster(tmp_path) as made:
        yield made


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    with Cluster(tmp_path_factory.mktemp("served")) as made:
        made.start_scheduler("--http", "0")
        yield made


@pytest.fixture(scope="module")
def twice():
    return kc.compile("long twice(long x) { return 2 * x; }")


def connect(cluster):
    return socket.create_connection(cluster.address, timeout=120)


def exchange(cluster, request):
    with connect(cluster) as connection:
        connection.sendall(request)
        return connection.makefile("rb").read()


def is_closed(connection):
    connection.setblocking(False)
    try:
        return connection.recv(1) == b""
    except BlockingIOError:
        return False
    except ConnectionResetError:
        return True


def thread_names(process):
    names = set()
    for file in Path(f"/proc/{process.pid}/task").glob("*/comm"):
        with suppress(OSError):  # It has ended meanwhile.
            names.add(file.read_text().strip())
    return names


def test_the_link_is_on_loopback_logged_and_private(served):
    assert re.fullmatch(r"http://127\.0\.0\.1:\d+/\?token=kc1_[0-9a-f]{32}", served.link)
    wait_until(lambda: served.link in served.log.read_text())
    assert "plain HTTP" not in served.log.read_text()
    for name in ("dashboard.url", "dashboard.token"):
        assert (served.state / name).stat().st_mode & 0o777 == 0o600
    assert served.token[4:] not in served.file.read_text()
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection(("127.0.0.2", served.address[1]))


def test_status_shows_the_link(served):
    assert served.link in served.kernelcast("status")


@pytest.mark.parametrize("target", TARGETS)
def test_everything_needs_the_token(served, target):
    token = served.token
    for wrong in ("", token[:-1], token + "0", token[:-1] + "g", SAMPLE_TOKEN):
        for response, body in (
            served.ask(f"{target}?token={wrong}", headers={}),
            served.ask(target, headers={"Authorization": f"Bearer {wrong}"}),
        ):
            assert (response.status, response.getheader("WWW-Authenticate")) == (401, "Bearer")
            assert token.encode() not in body
    assert served.ask(f"{target}?a=b&token={token}", headers={})[0].status == 200
    assert served.ask(target, headers={"Authorization": f"bearer {token}"})[0].status == 200


def test_the_page_is_the_sources_under_a_strict_policy(served):
    for file in ASSETS.iterdir():
        response, body = served.ask(f"/{file.name}")
        assert body.decode() == file.read_text("utf-8").replace("@TOKEN@", served.token)
        policy = response.getheader("Content-Security-Policy")
        assert policy.startswith("default-src 'none';")
        assert not re.search(r"unsafe|\*|http|data:", policy)
        assert response.getheader("Referrer-Policy") == "no-referrer"
        assert response.getheader("X-Content-Type-Options") == "nosniff"
        assert response.getheader("Cache-Control") == "no-store"


@pytest.mark.parametrize("target", ["/keys.json", "/../keys.json", "//metrics", "metrics", "*"])
def test_there_is_nothing_else(served, target):
    assert served.ask(target)[0].status == 404


@pytest.mark.parametrize("method", ["POST", "PUT", "DELETE", "OPTIONS", "TRACE"])
def test_it_is_read_only(served, method):
    response, _ = served.ask("/", method)
    assert (response.status, response.getheader("Allow")) == (405, "GET, HEAD")


def test_head_has_no_body_and_a_connection_takes_several_requests(served):
    target = f"/icon.svg?token={served.token}"
    requests = f"HEAD {target} HTTP/1.1\r\n\r\nGET {target} HTTP/1.1\r\nConnection: close\r\n\r\n"
    first, second, body = exchange(served, requests.encode()).split(b"\r\n\r\n")
    assert body == (ASSETS / "icon.svg").read_bytes()
    for head in (first, second):
        assert head.startswith(b"HTTP/1.1 200")
        assert b"Content-Length: %d" % len(body) in head


@pytest.mark.parametrize(
    ("sent", "status"),
    [
        pytest.param(b"\x16\x03\x01\x02\x00\xff\r\n\r\n", 400, id="no HTTP"),
        pytest.param(b"GET / HTTP/1.1\r\nContent-Length: 2\r\n\r\nhi", 400, id="a body"),
        pytest.param(b"GET / HTTP/1.1\r\nContent-Length: -1\r\n\r\n", 400, id="a wrong length"),
        pytest.param(b"GET / HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n", 400, id="chunks"),
        pytest.param(b"GET / HTTP/1.1\r\nA: " + b"a" * 70_000, 431, id="a long field"),
        pytest.param(b"GET / HTTP/1.1\r\n" + b"A: a\r\n" * 12_000, 431, id="many fields"),
        pytest.param(b"GET /" + b"a" * 70_000, 431, id="a long target"),
    ],
)
def test_a_broken_request_is_refused(served, sent, status):
    assert exchange(served, sent).startswith(b"HTTP/1.1 %d" % status)
    assert served.ask("/metrics")[0].status == 200


@pytest.mark.parametrize("cursor", ["", "-1", "x", "9" * 19, "9" * 40])
def test_any_cursor_is_safe(served, cursor):
    _, body = served.ask(f"/data.json?samples={cursor}&spans={cursor}")
    assert json.loads(body)["spans"] == []


def test_stuck_clients_are_bounded_and_hold_up_neither_tasks_nor_others(cluster, twice):
    cluster.start_scheduler("--http", "0")
    cluster.start_worker("a")
    with ExitStack() as stack:
        deaf = stack.enter_context(connect(cluster))
        deaf.setblocking(False)
        with suppress(BlockingIOError):
            for path in ["metrics"] + ["timeline.js"] * 2000:
                deaf.sendall(f"GET /{path}?token={cluster.token} HTTP/1.1\r\n\r\n".encode())
        silent = [stack.enter_context(connect(cluster)) for _ in range(100)]
        silent[-1].sendall(b"GET / HT")
        with kc.Client(cluster.file) as client:
            assert client.submit(twice, 21).result(60) == 42
        assert b"\nkernelcast_tasks_done_total 1\n" in cluster.ask("/metrics")[1]
        # That answer came after all of these were accepted.
        assert sum(map(is_closed, silent)) >= 100 - 64
        assert cluster.stop_scheduler(signal.SIGTERM) == 0


def test_requests_beyond_the_queue_are_told_to_try_again(cluster):
    cluster.start_scheduler("--http", "0")
    with ExitStack() as stack:
        connections = [stack.enter_context(connect(cluster)) for _ in range(60)]
        for connection in connections:
            connection.sendall(f"GET /metrics?token={cluster.token} HTTP/1.0\r\n\r\n".encode())
        statuses = [int(one.makefile("rb").read().split()[1]) for one in connections]
    assert set(statuses) <= {200, 503}
    assert statuses.count(200) >= 32
    assert cluster.ask("/metrics")[0].status == 200


@pytest.mark.slow
def test_a_request_that_never_ends_is_cut_off(served):
    with connect(served) as connection:
        connection.sendall(b"GET / HTTP/1.1\r\n")
        wait_until(lambda: is_closed(connection), limit_s=120)


def test_the_link_outlasts_a_restart_and_goes_with_the_flag(cluster):
    cluster.start_scheduler("--http", ":0")
    link, token = cluster.link, cluster.token
    assert cluster.ask("/metrics")[0].status == 200
    cluster.stop_scheduler(signal.SIGKILL)
    cluster.start_scheduler("--http", ":0")
    assert cluster.link == link
    assert "dashboard" in thread_names(cluster.scheduler)
    address = cluster.address
    cluster.stop_scheduler(signal.SIGTERM)

    with socket.create_server(address):
        cluster.start_scheduler("--http", "0")
    assert cluster.address != address
    assert cluster.token == token
    cluster.stop_scheduler(signal.SIGTERM)

    cluster.start_scheduler()
    assert not (cluster.state / "dashboard.url").exists()
    assert "dashboard" not in thread_names(cluster.scheduler)


def test_a_stored_token_is_used(cluster):
    cluster.state.mkdir()
    (cluster.state / "dashboard.token").write_text(SAMPLE_TOKEN + "\n")
    cluster.start_scheduler("--http", "127.0.0.1:0")
    assert cluster.ask(f"/?token={SAMPLE_TOKEN}", headers={})[0].status == 200


@pytest.mark.parametrize("stored", ["", "kc1_", SAMPLE_TOKEN[:-1] + '"', "kc2" + SAMPLE_TOKEN[3:]])
def test_a_damaged_token_is_refused(cluster, stored):
    cluster.state.mkdir()
    (cluster.state / "dashboard.token").write_text(stored)
    assert cluster.start_scheduler("--http", "0").wait(60) == 2
    assert "dashboard.token is damaged or from a later release" in cluster.log.read_text()


def test_other_interfaces_bring_a_warning_and_the_hosts_name(cluster):
    cluster.start_scheduler("--http", "0.0.0.0:0")
    assert "plain HTTP" in cluster.log.read_text()
    assert cluster.link.startswith(f"http://{socket.gethostname()}:")
    assert cluster.ask("/")[0].status == 200


@pytest.mark.parametrize("address", ["", ":", "localhost", "65536", "::1:80", "127.0.0.1:x"])
def test_a_wrong_address_is_wrong_use(cluster, address):
    assert cluster.start_scheduler("--http", address).wait(60) == 2
    assert "must be PORT or HOST:PORT" in cluster.log.read_text()


def test_a_taken_port_is_told_before_the_cluster_is_ready(served, cluster):
    port = served.address[1]
    assert cluster.start_scheduler("--http", str(port)).wait(60) == 2
    assert f"can't serve the dashboard on port {port}" in cluster.log.read_text()
    assert not cluster.file.exists()


def test_the_log_flags_apply(cluster):
    cluster.start_scheduler("--http=0.0.0.0:0", "--log-format=json", "--log-level=warning")
    assert cluster.stop_scheduler(signal.SIGTERM) == 0
    (line,) = map(json.loads, cluster.log.read_text().splitlines())
    assert line["level"] == "warning"
