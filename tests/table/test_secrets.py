"""Keys in an address reach no file and no message. Those that need a bucket are in `test_buckets`."""

import json
import subprocess
import sys

import pyarrow.parquet as pq
import pytest

import alsobought
from tests.table.shops import log_of, table_of

ADDRESS = "store://KEY:SECRET@shop/stock.txt?region=eu-west-1"  # no such scheme, so nothing can be contacted


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("s3://KEY:SECRET@shop/a.csv", "s3://shop/a.csv"),
        ("S3://KEY:SE/CR+ET@shop/a@1.csv", "S3://shop/a@1.csv"),
        ("s3://KEY:12/34@shop/a.csv", "s3://shop/a.csv"),
        ("s3://KEY:SE@CRET@shop/a.csv", "s3://shop/a.csv"),
        ("No file /home/s3:/KEY:SECRET@shop/a.csv.", "No file /home/s3:/shop/a.csv."),
        ("tcp://ada:open sesame@host:8786", "tcp://host:8786"),
        ("https://TOKEN@host/a.csv", "https://host/a.csv"),
        ("https://shop/p?id=1&X-Amz-Signature=SECRET", "https://shop/p?id=1"),
        ("s3://ada:SECRET@shop/part-0?.csv", "s3://shop/part-0?.csv"),
        ("s3://ada:SECRET@shop/a\ns3://shop: ask ada@shop.com", "s3://shop/a\ns3://shop: ask ada@shop.com"),
        ("abfs://:SE/CRET==@account.blob.core.windows.net/a", "abfs://account.blob.core.windows.net/a"),
        ("('abfs://host/a b.csv?sv=1&sig=SECRET%3D').", "('abfs://host/a b.csv')."),
        ("s3://shop/a?token=SECRET&region=eu is gone", "s3://shop/a?region=eu is gone"),
        ("s3://shop/a?endpoint_override=ada:SECRET@host", "s3://shop/a"),
        ("s3://shop/a?endpoint_override=http://ada:SECRET@host", "s3://shop/a?endpoint_override=http://host"),
        ("s3://a:SECRET@x/1 and gs://b:SECRET@y/2", "s3://x/1 and gs://y/2"),
    ],
)
def test_credentials_are_taken_out_of_any_text(text, expected):
    assert str(alsobought.AlsoboughtError(text)) == expected


@pytest.mark.parametrize(
    "text",
    [
        "s3://shop/ada@example.com/a@1.csv?region=eu-west-1&scheme=http",
        "hdfs://ada@host:8020/a@1.csv",
        "hdfs://host:8020/a@1.csv",
        "tcp://[::1]:8786 for ada@example.com",
        "gs://anonymous@shop/a.csv",
        "abfs://container@account.dfs.core.windows.net/a.csv",
        "file:///home/ada@work/a.csv",
        "C:/logs/ada:1@work/a?.csv",
        "row 3: ada@example.com. Did you mean --user?",
    ],
)
def test_text_without_a_secret_stays_as_it_is(text):
    assert str(alsobought.AlsoboughtError(text)) == text


def command(folder, *arguments):
    line = [sys.executable, "-m", "alsobought", *arguments]
    ran = subprocess.run(line, cwd=folder, capture_output=True, text=True)
    return ran.returncode, ran.stdout + ran.stderr


@pytest.mark.parametrize(
    "arguments",
    [
        ["build", "log.csv", "-o", ADDRESS],
        ["similar", ADDRESS, "A"],
        ["doctor", ADDRESS],
        [ADDRESS],
    ],
)
def test_a_message_about_a_misplaced_address_leaves_out_its_keys(tmp_path, arguments):
    status, said = command(tmp_path, *arguments)
    assert (bool(status), "shop/stock.txt" in said, "SECRET" in said, "KEY" in said) == (
        True,
        True,
        False,
        False,
    )


@pytest.mark.parametrize(("section", "option"), [("settings", "candidates"), ("reading", "exclude_users")])
def test_a_secret_that_an_earlier_release_stored_is_never_repeated(tmp_path, section, option):
    table_of().save(path := tmp_path / "old.parquet")
    rows = pq.read_table(path)
    stored = json.loads(rows.schema.metadata[b"alsobought"])
    stored[section][option] = ADDRESS
    pq.write_table(rows.replace_schema_metadata({"alsobought": json.dumps(stored)}), path)

    table = alsobought.load(path)
    assert "SECRET" not in repr(table.provenance)
    table.save(tmp_path / "copy.parquet")
    alsobought.report(path, tmp_path / "report.html")
    for name in "copy.parquet", "report.html":
        assert b"SECRET" not in (tmp_path / name).read_bytes()

    pq.write_table(log_of(), tmp_path / "log.parquet")
    (tmp_path / "ids.txt").write_text("A\nB\nC\n")
    flag = "--" + option.replace("_", "-")
    status, said = command(tmp_path, "verify", "old.parquet", "log.parquet")
    assert (status, flag in said, "SECRET" in said) == (1, True, False)
    assert command(tmp_path, "verify", "old.parquet", "log.parquet", flag, "ids.txt")[0] == 0
