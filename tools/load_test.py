"""Load `wold-index serve` on loopback while another process writes, and time each of its features.

    python -m tools.load_test load [--seconds 60] [--workers 2] [--connections 8]
    python -m tools.load_test features

The indexes are built in .cache/ on first use. `load` fails on any answer but 200, or if the
workers' memory grows.
"""

import argparse
import asyncio
import http.client
import itertools
import json
import multiprocessing
import os
import re
import secrets
import shutil
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import urlencode, urlsplit

import numpy as np
import psutil

import wold_index as wi
from tools import datasets
from tools.bench_builds import aerial_index

COMMITS_A_SECOND = 4
MOST_GROWTH = 1.1  # of the workers' own memory, over the second half of the run
K = 10


class Server(NamedTuple):
    address: str
    workers: list[int]


@contextmanager
def started(index: Path, *options: Any, workers: int = 1, token: str = "") -> Iterator[Server]:
    """The real command on a free port, once every worker is ready."""
    command = [sys.executable, "-m", "wold_index", "serve", index, "--port", "0", *options]
    with subprocess.Popen(
        [*command, "--workers", str(workers)],
        stderr=subprocess.PIPE,
        text=True,
        env=os.environ | {"WOLD_INDEX_TOKEN": token},
    ) as process:
        assert process.stderr is not None
        echo = threading.Thread(target=_echo_problems, args=(process.stderr,))
        try:
            log = ""
            while log.count("startup complete") < workers or "running on" not in log:
                if not (line := process.stderr.readline()):
                    raise RuntimeError(f"the server stopped:\n{log}")
                log += line
            echo.start()
            pids = re.findall(r"server process \[(\d+)\]", log)
            yield Server(re.findall(r"running on (\S+)", log)[0], list(map(int, pids)))
        finally:
            process.terminate()
            if echo.is_alive():
                echo.join()


def _echo_problems(lines: Iterator[str]) -> None:
    sys.stderr.writelines(line for line in lines if not line.startswith("INFO"))


def cached_index(name: str, images: Path, **options: Any) -> wi.Index:
    path = datasets.CACHE / f"service-{name}.wold"
    if not (path / "manifest.json").exists():
        wi.Index.build(path, images, **options)
    return wi.Index.open(path)


def load(folder: Path, seconds: float, workers: int, connections: int) -> None:
    index = wi.Index.open(shutil.copytree(aerial_index("90k").path, folder / "index"))
    ids = np.random.default_rng(0).permutation(index.scan()["id"].to_pylist()).tolist()
    context = multiprocessing.get_context("spawn")
    writing, stop = context.Event(), context.Event()
    writer = context.Process(target=_write, args=(index.path, writing, stop))
    with started(index.path, workers=workers) as server:
        writer.start()
        try:
            if not writing.wait(300):
                raise SystemExit("the writer did not start")
            first = wi.Index.open(index.path).info()["generation"]
            times, statuses, memory = asyncio.run(_drive(server, ids, seconds, connections))
        finally:
            stop.set()
            writer.join()
    commits = wi.Index.open(index.path).info()["generation"] - first
    p50, p99, worst = np.percentile(times, [50, 99, 100]) * 1000
    print(f"{len(ids):,} items, {workers} workers, {connections} connections, {commits} commits")
    print(f"{len(times) / seconds:,.0f} searches a second; statuses {dict(statuses)}")
    print(f"p50 {p50:.2f} ms, p99 {p99:.2f} ms, worst {worst:.0f} ms")
    print("workers' own memory at each quarter, MB:", *(f"{size / 1e6:.0f}" for size in memory))
    if set(statuses) != {200} or writer.exitcode or memory[-1] > MOST_GROWTH * memory[1]:
        raise SystemExit("failed")


def _write(path: Path, writing: Any, stop: Any) -> None:
    """Add or replace eight tiles a commit, and delete some in every fifth."""
    index, rng = wi.Index.open(path), np.random.default_rng(0)
    tiles = np.concatenate(list(datasets.aerial_query_tiles())) / 255
    for turn in itertools.count():
        due = time.monotonic() + 1 / COMMITS_A_SECOND
        ids = [f"new{number}" for number in rng.choice(100, 8, replace=False)]
        if turn % 5 == 4:
            index.delete(ids)
        else:
            index.add(tiles[rng.choice(len(tiles), 8)], ids=ids, threads=1)
        writing.set()
        if stop.wait(max(0, due - time.monotonic())):
            return


async def _drive(
    server: Server, ids: list[str], seconds: float, connections: int
) -> tuple[list[float], Counter[int], list[int]]:
    """Each connection asks again as soon as it is answered. A bare client spares the CPU."""
    address, queries = urlsplit(server.address), itertools.cycle(ids)
    times: list[float] = []
    statuses: Counter[int] = Counter()
    memory, end = [], time.perf_counter() + seconds

    async def ask() -> None:
        while time.perf_counter() < end:
            # Connections are renewed, as a client's are, and so spread over the workers.
            reader, writer = await asyncio.open_connection(address.hostname, address.port)
            for id_ in itertools.islice(queries, 100):
                if (start := time.perf_counter()) >= end:
                    break
                query = urlencode({"id": id_, "k": K})
                writer.write(f"GET /search/id?{query} HTTP/1.1\r\nHost: localhost\r\n\r\n".encode())
                head = await reader.readuntil(b"\r\n\r\n")
                await reader.readexactly(int(re.findall(rb"content-length: (\d+)", head)[0]))
                times.append(time.perf_counter() - start)
                statuses[int(head[9:12])] += 1
            writer.close()

    async def watch() -> None:
        for _ in range(4):
            await asyncio.sleep(seconds / 4)
            sizes = [psutil.Process(pid).memory_info() for pid in server.workers]
            memory.append(sum(size.rss - getattr(size, "shared", 0) for size in sizes))

    await asyncio.gather(watch(), *(ask() for _ in range(connections)))
    return times, statuses, memory


def features() -> None:
    aerial = datasets.data_folder() / "aerial"
    small = cached_index("small", aerial / "ucmerced" / "harbor", tile=128)
    large = cached_index("large", aerial, tile=128, stride=datasets.AERIAL_STRIDE)
    columns = [_time_features(index, datasets.aerial_paths()[-1]) for index in (small, large)]
    print(f"| median ms | {len(small):,} tiles | {len(large):,} tiles |\n|---|---:|---:|")
    for name in columns[0]:
        print(f"| {name} |", *(f"{column[name] * 1000:.1f} |" for column in columns))


def _time_features(index: wi.Index, picture: Path) -> dict[str, float]:
    """One request at a time. Each is for another item, so that no answer is remembered."""
    rng, image, token = np.random.default_rng(0), picture.read_bytes(), secrets.token_hex()
    items = index.scan().take(rng.choice(len(index), 64, replace=False)).to_pylist()
    ids, vector = [item["id"] for item in items], index.descriptors(items[0]["id"]).gamma[0]

    def by_id(**options: Any) -> Callable[[int], tuple[str, str, Any]]:
        return lambda n: ("POST", "/search/id", {"id": ids[n], **options})

    def get(path: str, **arguments: Any) -> tuple[str, str, Any]:
        return "GET", f"{path}?{urlencode(arguments)}", None

    requests: dict[str, Callable[[int], tuple[str, str, Any]]] = {
        "health": lambda n: get("/health"),
        "search by id": by_id(),
        "… k=100": by_id(k=100),
        "… `ranking=wold`": by_id(ranking="wold"),
        "… `rotation_invariant`": by_id(rotation_invariant=True),
        "… `expand`": by_id(expand=True),
        "… `group_by=source`": by_id(group_by="source"),
        "… a new `where`": lambda n: by_id(where={"$periodicity": {"gt": n / 100}})(n),
        "… a batch of 64": lambda n: ("POST", "/search/id/batch", {"ids": ids}),
        "search by vector": lambda n: ("POST", "/search/vector", {"vector": vector.tolist()}),
        "search by upload, 256×256 JPEG": lambda n: ("POST", "/search", image),
        "… five `scales`": lambda n: ("POST", "/search?scales=0.5,0.7,1,1.4,2", image),
        "why this match": lambda n: ("POST", "/search/why", {"id": ids[n], "hit": ids[-n - 1]}),
        "similarity map": lambda n: ("POST", "/search/map", {"id": ids[n], "size": 1024}),
        "a page of 48 items, shuffled": lambda n: get("/items", limit=48, shuffle=n),
        "thumbnail": lambda n: get("/items/thumbnail", id=ids[n]),
        "source picture": lambda n: get("/items/source", source=items[n]["source"], size=1024 + n),
        "add a picture": lambda n: ("POST", f"/items?id=new{n}", image),
        "delete it": lambda n: ("DELETE", f"/items?id=new{n}", None),
    }
    with started(index.path, "--writable", token=token) as server:
        connection = http.client.HTTPConnection(urlsplit(server.address).netloc)

        def seconds(method: str, path: str, body: Any) -> float:
            headers, start = {"Authorization": f"Bearer {token}"}, time.perf_counter()
            if isinstance(body, dict):
                body, headers["Content-Type"] = json.dumps(body), "application/json"
            connection.request(method, path, body, headers)
            response = connection.getresponse()
            content = response.read()
            if response.status != 200:
                raise SystemExit(f"{method} {path}: {content!r}")
            return time.perf_counter() - start

        return {
            name: statistics.median(seconds(*request(n)) for n in range(15))
            for name, request in requests.items()
        }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["load", "features"])
    parser.add_argument("--seconds", type=float, default=60)
    parser.add_argument("--workers", type=int, default=2)
    parser.add_argument("--connections", type=int, default=8)
    given = parser.parse_args()
    if given.what == "load":
        with tempfile.TemporaryDirectory() as folder:
            load(Path(folder), given.seconds, given.workers, given.connections)
    else:
        features()


if __name__ == "__main__":
    main()
