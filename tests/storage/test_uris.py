import gzip
import json
import ntpath
import os
import pickle
import random
from datetime import UTC, datetime, timedelta
from pathlib import Path
from types import SimpleNamespace

import pytest
from pyarrow import fs

from amended.errors import InputError
from amended.senses.single_file import SingleFile
from amended.storage import s3, uris
from amended.storage.manifest import fingerprint
from amended.storage.models import stored_folder
from amended.storage.parquet import read_table
from tests.servers import ACCESS_KEY, SECRET_KEY, S3Server, limit_to_prefix


def write(folder, **files):
    for name, content in files.items():
        uris.write_bytes(uris.join(folder, name), content.encode())


def names(pattern, folder):
    return [uris.relative(file.uri, folder) for file in uris.expand(pattern)]


def test_folders_and_globs_give_data_files_only(storage):
    write(storage, **{"b.txt": "", "a/c.txt": "", "a/d.csv": "", "_log/e.txt": "", ".f.txt": ""})
    assert names(storage, storage) == ["a/c.txt", "a/d.csv", "b.txt"]
    assert names(f"{storage}/*/*.csv", storage) == ["a/d.csv"]
    assert names(f"{storage}/*.txt", storage) == ["b.txt"]


def test_a_name_with_brackets_or_spaces_is_a_name(storage):
    write(storage, **{"terms [final] é.csv": "x"})
    assert uris.read_bytes(uris.expand(f"{storage}/terms [final] é.csv")[0].uri) == b"x"


def test_a_missing_file_is_named(storage):
    with pytest.raises(InputError, match=r"absent\.txt: no such file"):
        uris.expand(f"{storage}/absent.txt")


def test_a_fingerprint_follows_content_not_place(storage):
    write(storage, one="same", two="same", three="else")
    one, two, three = (fingerprint([f"{storage}/{name}"]) for name in ("one", "two", "three"))
    assert one == two != three
    write(storage, one="else")
    assert fingerprint([f"{storage}/one"]) == three


def test_a_model_on_s3_is_downloaded_once_until_it_changes(bucket):
    write(f"{bucket}/model", **{"amended.json": "1", "names/weights": "w"})
    first = stored_folder(f"{bucket}/model")
    assert (first / "names/weights").read_text() == "w"
    (first / "marker").touch()
    assert (stored_folder(f"{bucket}/model") / "marker").exists()
    write(f"{bucket}/model", **{"amended.json": "2"})
    assert (stored_folder(f"{bucket}/model") / "amended.json").read_text() == "2"


def test_a_missing_bucket_is_refused(bucket):
    with pytest.raises(InputError, match="no such bucket"):
        uris.exists(f"{bucket}-absent/x")


@pytest.mark.skipif(not S3Server.is_minio, reason="moto accepts any credentials")
def test_bad_credentials_are_refused_without_being_shown(bucket, monkeypatch):
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", f"{SECRET_KEY}-wrong")
    s3._client.cache_clear()
    with pytest.raises(InputError, match="credentials were refused") as caught:
        uris.exists(f"{bucket}/x")
    assert SECRET_KEY not in str(caught.value)


def test_credentials_in_a_uri_are_refused_without_being_shown():
    with pytest.raises(InputError, match="may not hold credentials") as caught:
        uris.resolve("s3://key:hunter2@bucket/x")
    assert "hunter2" not in str(caught.value)


def test_a_large_object_is_moved_in_parts(bucket, monkeypatch):
    """AWS refuses to copy more than 5 GB at once. A copy in parts has their count in its ETag."""
    monkeypatch.setattr(s3, "COPY_PART_BYTES", 5 * 2**20)
    content = random.Random(0).randbytes(11 * 2**20)
    uris.write_bytes(f"{bucket}/staging/weights", content)
    uris.move(f"{bucket}/staging/weights", f"{bucket}/weights")
    (moved,) = uris.list_files(bucket)
    assert uris.checksum(moved).endswith('-3"')
    assert uris.read_bytes(f"{bucket}/weights") == content


@pytest.mark.skipif(not S3Server.is_minio, reason="moto checks no policies")
def test_a_role_that_is_limited_to_a_prefix_is_enough(bucket, monkeypatch, amended_command):
    uris.write_bytes(f"{bucket}/team/corpus.txt", b"The bank by the river was steep.")
    limit_to_prefix(f"{bucket}/team", monkeypatch)
    command = ["mine", f"{bucket}/team/corpus.txt", "--concepts", "example-concepts", "--out"]
    assert amended_command(*command, f"{bucket}/team/out")["rows"]["written"] == 2
    assert "ACCESS_DENIED" in amended_command(*command, f"{bucket}/other/out", exit_code=1)

    # What Ray Train does with a checkpoint.
    filesystem, path = pickle.loads(pickle.dumps(uris.locate_for_library(f"{bucket}/team/saved")))
    write("checkpoint", **{"a/weights": "1"})
    filesystem.create_dir(path)
    fs.copy_files("checkpoint", path, destination_filesystem=filesystem)
    Path("restored").mkdir()
    fs.copy_files(path, "restored", source_filesystem=filesystem)
    assert Path("restored/a/weights").read_text() == "1"


@pytest.mark.parametrize(
    "given",
    [r"C:\work\runs\tags.csv", r"C:\work\x\..\runs/tags.csv", "file:///C:/work/runs/tags.csv"],
)
def test_a_windows_path_is_split_like_any_other(given, monkeypatch):
    monkeypatch.setattr(uris, "os", SimpleNamespace(path=ntpath, fspath=os.fspath))
    assert uris.resolve(given) == "C:/work/runs/tags.csv"
    assert uris.relative(given, "C:\\work\\") == "runs/tags.csv"
    assert SingleFile(given, overwrite=False).parts == "C:/work/runs/.tags.csv.amended/tags"


@pytest.fixture
def use_profile(bucket, tmp_path, monkeypatch):
    """Leave this process no credentials but those of the profile `work` in the given text."""

    def use(text):
        (tmp_path / "config").write_text(text)
        monkeypatch.setenv("AWS_CONFIG_FILE", str(tmp_path / "config"))
        monkeypatch.setenv("AWS_SHARED_CREDENTIALS_FILE", str(tmp_path / "absent"))
        monkeypatch.setenv("AWS_PROFILE", "work")
        monkeypatch.delenv("AWS_ACCESS_KEY_ID")
        monkeypatch.delenv("AWS_SECRET_ACCESS_KEY")
        s3._client.cache_clear()

    return use


def test_a_profile_that_assumes_a_role_signs_every_request(bucket, use_profile, amended_command):
    use_profile(
        "[profile work]\nrole_arn = arn:aws:iam::000000000000:role/work\nsource_profile = own\n"
        f"[profile own]\naws_access_key_id = {ACCESS_KEY}\naws_secret_access_key = {SECRET_KEY}\n"
    )
    uris.write_bytes(f"{bucket}/corpus.txt.gz", gzip.compress(b"The bank by the river was steep."))
    command = ["mine", f"{bucket}/corpus.txt.gz", "--concepts", "example-concepts"]
    assert amended_command(*command, "--out", f"{bucket}/out")["rows"]["written"] == 2
    assert read_table(f"{bucket}/out/part-000000.parquet").num_rows == 2

    keys = s3._client().credentials.get_frozen_credentials()
    sent = pickle.dumps([uris.locate(bucket), uris.locate_for_library(bucket)])
    assert keys.token and not [key for key in keys if key and key.encode() in sent]


@pytest.mark.skipif(not S3Server.is_minio, reason="moto accepts any credentials")
def test_renewed_credentials_reach_what_is_open_already(bucket, use_profile, tmp_path):
    def issue(secret):
        """About to expire, so that boto3 asks for them again at each use."""
        expiry = (datetime.now(UTC) + timedelta(minutes=12)).isoformat()
        keys = {"AccessKeyId": ACCESS_KEY, "SecretAccessKey": secret, "Expiration": expiry}
        (tmp_path / "keys.json").write_text(json.dumps({"Version": 1} | keys))

    issue(SECRET_KEY)
    use_profile(f"[profile work]\ncredential_process = cat {tmp_path}/keys.json\n")
    uris.write_bytes(f"{bucket}/file", b"0123456789")
    file, (kept, path) = uris.open_file(f"{bucket}/file"), uris.locate_for_library(f"{bucket}/file")
    assert file.read(4) == b"0123"

    issue("refused")
    for use in (file.read, lambda: kept.get_file_info(path), lambda: uris.exists(f"{bucket}/file")):
        with pytest.raises(OSError, match="ACCESS_DENIED"):
            use()
    issue(SECRET_KEY)
    assert file.read() == b"456789"
    assert file.size() == kept.get_file_info(path).size == 10
