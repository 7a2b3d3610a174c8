"""A real S3 server, SeaweedFS, on loopback. With endpoint, region and keys, nothing else is contacted."""

import json
import pickle
import shutil
import socket
import subprocess
import time
from contextlib import ExitStack

import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq
import pytest
from pyarrow import fs

from alsobought import build, read, report, verify
from alsobought.errors import InputError, SettingsError
from alsobought.options.reading import Reading
from alsobought.reading.formats import open_logs
from tests.reading.logs import baskets

KEY, SECRET = "dummy", "dummy-secret"
LOG = pa.table(baskets("a: A B C, b: A B, c: B C, d: A C"))


def free_ports(count):
    with ExitStack() as stack:
        sockets = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [each.getsockname()[1] for each in sockets]


def wait_for(server, port):
    deadline = time.monotonic() + 60
    while server.poll() is None and time.monotonic() < deadline:
        with socket.socket() as probe:
            if probe.connect_ex(("127.0.0.1", port)) == 0:
                return
        time.sleep(0.1)
    pytest.fail("SeaweedFS did not start")


@pytest.fixture(scope="module")
def endpoint(tmp_path_factory):
    if not (weed := shutil.which("weed")):
        pytest.skip("needs SeaweedFS's `weed` on PATH, from conda-forge")
    folder = tmp_path_factory.mktemp("seaweed")
    identity = {
        "name": "test",
        "credentials": [{"accessKey": KEY, "secretKey": SECRET}],
        "actions": ["Admin"],
    }
    (folder / "s3.json").write_text(json.dumps({"identities": [identity]}))
    services = [
        f"{name}.port{kind}" for name in ("master", "volume", "filer", "s3") for kind in ("", ".grpc")
    ]
    ports = dict(zip(services, free_ports(len(services)), strict=True))
    command = [
        *(weed, "server", "-s3", "-s3.config=s3.json", "-s3.port.iceberg=0", "-dir=.", "-ip=127.0.0.1"),
        *("-master.telemetry=false", "-master.peers=none", "-master.volumeSizeLimitMB=8", "-volume.max=32"),
        *("-volume.minFreeSpace=0", "-filer.localSocket=filer.sock", "-s3.localSocket=s3.sock"),
        *(f"-{service}={port}" for service, port in ports.items()),
    ]
    with (
        pytest.MonkeyPatch.context() as patch,
        (folder / "server.log").open("w") as log,
        subprocess.Popen(command, cwd=folder, stdout=log, stderr=log) as server,
    ):
        patch.setenv("AWS_EC2_METADATA_DISABLED", "true")
        patch.setenv("no_proxy", "127.0.0.1")
        try:
            wait_for(server, ports["s3.port"])
            yield f"127.0.0.1:{ports['s3.port']}"
        finally:
            server.kill()


@pytest.fixture(scope="module")
def uri(endpoint):
    """The address of a path in a bucket that holds the log in three ways."""
    options = {"endpoint_override": endpoint, "scheme": "http", "region": "us-east-1"}
    bucket = fs.S3FileSystem(access_key=KEY, secret_key=SECRET, allow_bucket_creation=True, **options)
    bucket.create_dir("shop")
    pq.write_table(LOG, "shop/log.parquet", filesystem=bucket)
    with bucket.open_output_stream("shop/log.csv.gz") as stream:
        pa.csv.write_csv(LOG, stream)
    pq.write_to_dataset(LOG, "shop/parts", partition_cols=["item"], filesystem=bucket)
    for marker in ("parts/_SUCCESS", "lake/_delta_log/0.json"):
        bucket.open_output_stream(f"shop/{marker}").close()
    query = "&".join(f"{name}={value}" for name, value in options.items())
    return lambda path, secret=SECRET: f"s3://{KEY}:{secret}@shop/{path}?{query}"


@pytest.mark.parametrize(
    "path", ["log.parquet", "log.csv.gz", "parts", "parts/", "parts/*/*.parquet", "*.gz"]
)
def test_a_log_in_a_bucket_gives_the_local_file_s_table(uri, path, tmp_path):
    pq.write_table(LOG, tmp_path / "log.parquet")
    expected = build(tmp_path / "log.parquet", backend="scipy").to_arrow()
    assert len(expected) == 6
    assert build(uri(path), backend="scipy").to_arrow().equals(expected)


@pytest.mark.parametrize(
    ("path", "secret", "message"),
    [
        ("none.csv", SECRET, "nothing at s3://shop/none.csv"),
        ("lake", SECRET, "Delta Lake"),
        ("log.parquet", "wrong-secret", "s3://shop/log.parquet cannot be reached"),
    ],
)
def test_what_cannot_be_read_gets_a_message_without_the_keys(uri, path, secret, message):
    with pytest.raises(InputError, match=message) as caught:
        read(uri(path, secret))
    assert secret not in str(caught.value)


def put(address, text):
    bucket, path = fs.FileSystem.from_uri(address)
    with bucket.open_output_stream(path) as stream:
        stream.write(text.encode())
    return address


@pytest.mark.parametrize(
    "option", ["candidates", "only_items", "catalogue", "exclude_items", "exclude_users"]
)
def test_the_keys_of_a_file_beside_the_log_reach_no_file_or_remark(uri, option, tmp_path, caplog):
    caplog.set_level("INFO", "alsobought")
    given = {option: put(uri("ids.csv"), "item,name\nA,Tea\n" if option == "catalogue" else "A\na\n")}
    table = build(LOG, backend="scipy", **given)
    table.save(tmp_path / "table.parquet")
    report(table, tmp_path / "report.html")
    for content in (
        *(file.read_bytes() for file in tmp_path.iterdir()),
        pickle.dumps(table),
        caplog.text.encode(),
    ):
        assert SECRET.encode() not in content
    with pytest.raises(SettingsError, match="not store"):
        verify(tmp_path / "table.parquet", LOG)
    assert verify(tmp_path / "table.parquet", LOG, **given)


def test_names_that_differ_before_an_at_sign_are_two_files(uri):
    files = [put(uri(f"{name}@day.csv"), f"user,item\n{name},A\n") for name in ("north", "south")]
    assert read([*files, files[0]]).summary.rows_read == 2


def test_a_key_with_a_slash_that_is_not_escaped_is_refused_without_any_of_it(uri):
    with pytest.raises(InputError, match="%2F") as caught:
        read(uri("log.parquet", "abc/xyz"))
    assert not any(piece in str(caught.value) for piece in (KEY, "abc", "xyz"))


def test_an_object_that_is_replaced_while_it_is_read_is_refused(uri):
    logs = open_logs(put(uri("live.csv"), "user,item\n1,A\n"), Reading())
    next(logs)
    put(uri("live.csv"), "user,item\n1,A\n2,B\n")
    with pytest.raises(InputError, match=r"s3://shop/live\.csv changed while it was read"):
        next(logs)
