"""FiftyOne against a MongoDB of these tests' own. It must not be imported before that runs."""

import shutil
import socket
import subprocess

import pytest
from PIL import Image
from pymongo import MongoClient

from wold_index.features.synthesis import sample_textures


@pytest.fixture(scope="session")
def fo(tmp_path_factory):
    if (mongod := shutil.which("mongod")) is None:
        pytest.fail("these tests need MongoDB's mongod on PATH: see docs/fiftyone.md")
    home = tmp_path_factory.mktemp("home")
    with socket.create_server(("127.0.0.1", 0)) as unused:
        port = unused.getsockname()[1]
    uri = f"mongodb://127.0.0.1:{port}"
    places = ["--dbpath", tmp_path_factory.mktemp("database"), "--logpath", home / "mongod.log"]
    loopback = ["--bind_ip", "127.0.0.1", "--port", str(port), "--nounixsocket"]
    with (
        subprocess.Popen([mongod, *places, *loopback]) as server,
        pytest.MonkeyPatch.context() as patch,
    ):
        try:
            with MongoClient(uri, serverSelectionTimeoutMS=60_000) as client:
                client.admin.command("ping")
            patch.setenv("FIFTYONE_DATABASE_URI", uri)
            patch.setenv("FIFTYONE_DO_NOT_TRACK", "true")
            patch.setenv("FIFTYONE_SHOW_PROGRESS_BARS", "false")
            patch.setenv("HOME", str(home))
            import fiftyone

            yield fiftyone
        finally:
            server.terminate()


@pytest.fixture(scope="session")
def pictures(tmp_path_factory):
    """{path: texture}, for four different parts of each of six textures."""
    folder, paths = tmp_path_factory.mktemp("pictures"), {}
    for name, grey in sample_textures(6, 256).items():
        for part, quarter in enumerate(
            grey.reshape(2, 128, 2, 128).swapaxes(1, 2).reshape(4, 128, 128)
        ):
            Image.fromarray(quarter).save(path := folder / f"{name} {part}.png")
            paths[str(path)] = name
    return paths


@pytest.fixture
def dataset(fo, pictures):
    dataset = fo.Dataset()
    dataset.add_samples(
        fo.Sample(filepath=path, texture=name, part=number % 4)
        for number, (path, name) in enumerate(pictures.items())
    )
    return dataset


@pytest.fixture
def plugin(fo):
    from wold_index.integrations import fiftyone

    return fiftyone
