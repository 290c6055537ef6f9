"""Tagging from S3 to S3 on two nodes, through a killed driver and a killed worker."""

import pytest

from amended.storage import uris
from amended.storage.manifest import find_manifest
from amended.storage.parquet import read_table
from tests.servers import wait_until

pytestmark = pytest.mark.slow

FILES, LINES = 12, 2000


def test_no_row_is_lost_or_doubled_and_a_new_file_is_tagged_alone(
    submit, bucket, cluster, tiny_space
):
    def add(file):
        lines = [f"Crane {number} of file {file} stood still.\n" for number in range(LINES)]
        uris.write_bytes(f"{bucket}/texts/{file:02d}.txt", "".join(lines).encode())

    def receipts():
        return sum("/done/" in file.uri for file in uris.list_files(f"{bucket}/out"))

    def assert_tagged_once(files):
        rows = read_table(f"{bucket}/out", ["file", "line"]).to_pylist()
        assert rows == [
            {"file": f"{file:02d}.txt", "line": line + 1} for file in files for line in range(LINES)
        ]

    for file in range(1, FILES + 1):
        add(file)
    uris.copy_folder(str(tiny_space), f"{bucket}/model")
    command = ["tag", f"{bucket}/texts", "--glossary", "example-glossary"]
    command += ["--model", f"{bucket}/model", "--out", f"{bucket}/out"]

    first = submit(*command)
    wait_until(lambda: first.running() and receipts() >= 1)
    first.kill()
    wait_until(lambda: not cluster.workers("MapWorker"))
    before = receipts()
    assert find_manifest(f"{bucket}/out") is None

    second = submit(*command)
    wait_until(lambda: second.running() and receipts() > before)
    wait_until(lambda: len(cluster.workers("MapWorker")) == 2)
    killed, healthy = cluster.workers("MapWorker")
    killed.kill()
    after = receipts()
    wait_until(lambda: second.running() and receipts() > after)
    assert healthy.is_running()
    second.finish()
    assert f"tag: going on from {before} batches" in second.log.read_text()
    assert "Lost a worker" in second.log.read_text()
    assert_tagged_once(range(1, FILES + 1))

    add(0)
    assert submit(*command).finish()["files_tagged"] == 1
    assert_tagged_once(range(FILES + 1))
