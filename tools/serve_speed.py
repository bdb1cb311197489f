"""Load `cosimdb serve`, and Annif with Omikuji, from a second process, and print a table.

    python -m tools.serve_speed CORPUS --annif ENVIRONMENT/bin/annif

Both learn the corpus's training texts. Each request holds one test text.
"""

import argparse
import asyncio
import os
import re
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import cycle
from pathlib import Path
from statistics import quantiles
from tempfile import TemporaryDirectory
from urllib.parse import quote, urlencode

import orjson

import cosimdb
from tools.corpora import Corpus, Example, find_corpora, read_examples

HOST = "127.0.0.1"
PROJECT = "corpus"
TOP = 5
WARM_UP_SECONDS = 2
START_TIMEOUT_SECONDS = 300
READY_REQUEST = f"GET /v1/projects HTTP/1.1\r\nHost: {HOST}\r\n\r\n".encode()
CONTENT_LENGTH = re.compile(rb"content-length: (\d+)", re.IGNORECASE)
ANNIF_PROJECT = f"""[{PROJECT}]
name={PROJECT}
language=en
vocab=categories
analyzer=simple
backend=omikuji
cluster_balanced=False
cluster_k=100
max_depth=3
"""
HEADER = """| server | route | documents a second | median, ms | 99th percentile, ms |
|---|---|--:|--:|--:|"""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("corpus", type=Path, help="a folder with a corpus of texts")
    parser.add_argument("--annif", type=Path, help="the annif command; without it, only cosimdb")
    parser.add_argument("--seconds", type=float, default=10, help="of load for each row")
    parser.add_argument("--connections", type=int, default=8)
    options = parser.parse_args()
    (corpus,) = find_corpora(options.corpus)
    texts = [example.text for example in read_examples(corpus.test)]

    def print_row(server: str, port: int, route: str) -> None:
        requests = [REQUEST_MAKERS[route](text) for text in texts]
        asyncio.run(send_requests(port, requests, options.connections, WARM_UP_SECONDS))
        rate, delays = asyncio.run(
            send_requests(port, requests, options.connections, options.seconds)
        )
        percentiles = quantiles(delays, n=100)
        median = 1000 * percentiles[49]
        slow = 1000 * percentiles[98]
        print(f"| {server} | `{route}` | {rate:,.0f} | {median:.1f} | {slow:.1f} |", flush=True)

    print(HEADER)
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        with serving(train_cosimdb(corpus, folder), folder) as port:
            for route in REQUEST_MAKERS:
                print_row("cosimdb", port, route)
        if options.annif:
            command = train_annif(corpus, options.annif.absolute(), folder)
            for workers, name in ((1, "1 worker"), (2, "2 workers")):
                with serving([*command, "--workers", str(workers)], folder) as port:
                    print_row(f"Annif with Omikuji, {name}", port, "suggest")


def train_cosimdb(corpus: Corpus, folder: Path) -> list[str]:
    """Train a store in the folder, and return the command that serves it."""
    store = cosimdb.open(folder / PROJECT)
    store.ingest(*corpus.train, hierarchy=corpus.hierarchy, names=corpus.names)
    store.retrain()
    return [sys.executable, "-m", "cosimdb", "serve", str(store.path)]


def train_annif(corpus: Corpus, annif: Path, folder: Path) -> list[str]:
    """Train an Annif project in the folder, and return the command that serves it."""
    examples = list(read_examples(*corpus.train))
    labels = sorted({label for example in examples for label in example.labels})
    (folder / "projects.cfg").write_text(ANNIF_PROJECT)
    vocabulary = "".join(f"{uri(label)}\t{label}\n" for label in labels)
    (folder / "categories.tsv").write_text(vocabulary, "utf-8")
    (folder / "train.tsv").write_text("".join(map(annif_line, examples)), "utf-8")
    steps = ["load-vocab --language en categories categories.tsv", f"train {PROJECT} train.tsv"]
    for step in steps:
        done = subprocess.run([annif, *step.split()], cwd=folder, capture_output=True, text=True)
        if done.returncode:
            sys.exit(f"annif {step} failed:\n{done.stderr}")
    return [str(annif.with_name("uvicorn")), "--factory", "annif:create_app", "--log-level=warning"]


def uri(label: str) -> str:
    return f"<urn:category:{quote(label)}>"


def annif_line(example: Example) -> str:
    """Return an example as a line of Annif's TSV format for short texts."""
    text = " ".join(example.text.split())
    subjects = " ".join(map(uri, example.labels))
    return f"{text}\t{subjects}\n"


@contextmanager
def serving(command: list[str], folder: Path) -> Iterator[int]:
    """Run a server's command in the folder, and yield its port once it answers."""
    with socket.create_server((HOST, 0)) as probe:
        port = probe.getsockname()[1]
    environment = os.environ | {"ANNIF_CONFIG": "annif.default_config.ProductionConfig"}
    arguments = [*command, "--host", HOST, "--port", str(port)]
    log = folder / "server.log"
    with (
        log.open("wb") as output,
        subprocess.Popen(
            arguments, cwd=folder, env=environment, stdout=output, stderr=output
        ) as server,
    ):
        try:
            if not wait_until_ready(server, port):
                sys.exit(f"{command[0]} did not start:\n{log.read_text()}")
            yield port
        finally:
            server.terminate()


def wait_until_ready(server: subprocess.Popen, port: int) -> bool:
    """Return True once the server answers, or False if it ends or takes too long."""
    deadline = time.monotonic() + START_TIMEOUT_SECONDS
    while server.poll() is None and time.monotonic() < deadline:
        try:
            asyncio.run(send_requests(port, [READY_REQUEST], connections=1, seconds=0.1))
            time.sleep(3)  # for the other workers
            return True
        except ConnectionError:
            time.sleep(0.2)
    return False


def classify_request(text: str) -> bytes:
    return post("/classify", "application/json", orjson.dumps({"text": text, "top": TOP}))


def suggest_request(text: str) -> bytes:
    form = urlencode({"text": text, "limit": TOP}).encode()
    return post(f"/v1/projects/{PROJECT}/suggest", "application/x-www-form-urlencoded", form)


def post(path: str, media_type: str, body: bytes) -> bytes:
    headers = f"Host: {HOST}\r\nContent-Type: {media_type}\r\nContent-Length: {len(body)}"
    return f"POST {path} HTTP/1.1\r\n{headers}\r\n\r\n".encode() + body


async def send_requests(
    port: int, requests: list[bytes], connections: int, seconds: float
) -> tuple[float, list[float]]:
    """Send the requests over and over. Return the requests a second, and each one's delay.

    This uses bare sockets, since an HTTP library would take the cores from the server.
    """
    start = time.perf_counter()
    queue = cycle(requests)
    delays = []

    async def client() -> None:
        reader, writer = await asyncio.open_connection(HOST, port)
        while time.perf_counter() < start + seconds:
            sent = time.perf_counter()
            writer.write(next(queue))
            head = await reader.readuntil(b"\r\n\r\n")
            length = int(CONTENT_LENGTH.findall(head)[0])
            body = await reader.readexactly(length)
            if not head.startswith(b"HTTP/1.1 200"):
                raise RuntimeError(f"a request failed: {head + body!r}")
            delays.append(time.perf_counter() - sent)
        writer.close()

    await asyncio.gather(*(client() for _ in range(connections)))
    return len(delays) / (time.perf_counter() - start), delays


REQUEST_MAKERS: dict[str, Callable[[str], bytes]] = {
    "classify": classify_request,
    "suggest": suggest_request,
}

if __name__ == "__main__":
    main()
