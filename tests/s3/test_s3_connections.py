"""Which connection a URL takes, and what a user sees when it does not work."""

import time

import pytest
from http_front import TIMEOUT, free_port, url_of
from minio_server import ACCESS_KEY, SECRET_KEY

WRONG = "MySecret/41+wrong"


def test_a_bucket_takes_its_own_connection_or_else_the_one_that_names_none(project, minio, bucket):
    other = minio.new_bucket()
    bucket.put({"t.csv": "n\n1\n"})
    other.put({"t.csv": "n\n2\n"})
    project.configure(connections={"any": bucket.connection(bucket=None, secret_key=WRONG), "own": bucket.connection()})
    assert project.sql(f"FROM '{bucket.url}/t.csv'") == [[(1,)]]
    project.refuses(f"FROM '{other.url}/t.csv'")
    project.configure(connections={"any": bucket.connection(bucket=None), "own": bucket.connection(secret_key=WRONG)})
    assert project.sql(f"FROM '{other.url}/t.csv'") == [[(2,)]]
    project.refuses(f"FROM '{bucket.url}/t.csv'")


def test_a_bucket_that_no_connection_serves_is_refused(project, minio):
    assert "no connection" in project.refuses(f"FROM '{minio.new_bucket().url}/t.csv'")


def test_keys_come_from_the_vault_and_the_environment(project, bucket):
    project.secret("lake", SECRET_KEY)
    project.configure(connections={"lake": bucket.connection(access_key="${env:KEY}", secret_key="${vault:lake}")})
    project.run("sql", f"COPY (SELECT 1 AS n) TO '{bucket.url}/t.csv'", KEY=ACCESS_KEY)
    assert bucket.get("t.csv") == b"n\n1\n"


@pytest.mark.parametrize("key", ["absent.csv", "absent.parquet", "absent.xlsx", "absent/*.csv"])
def test_a_missing_key_is_named(project, bucket, key):
    assert f"{bucket.url}/{key}" in project.refuses(f"FROM '{bucket.url}/{key}'")


def test_a_missing_bucket_is_named_and_not_made(project, bucket):
    project.configure(connections={"lake": bucket.connection(bucket="absent")})
    for statement in ["FROM 's3://absent/t.csv'", "FROM 's3://absent/*.csv'", "COPY (SELECT 1) TO 's3://absent/t.csv'"]:
        assert "s3://absent/" in project.refuses(statement)
    ran = project.run("check", "--connections", status=1)
    assert "lake" in ran.stdout + ran.stderr
    assert "absent" not in [entry["Name"] for entry in bucket.client.list_buckets()["Buckets"]]


def test_check_tries_each_connection(project, minio, bucket):
    project.run("check", "--connections")
    connections = {
        "refused": minio.new_bucket().connection(secret_key=WRONG),
        "sound": bucket.connection(),
        "closed": minio.new_bucket().connection(url=url_of(free_port())),
    }
    project.configure(connections=connections)
    project.run("check")
    ran = project.run("check", "--connections", status=1)
    assert all(name in ran.stdout + ran.stderr for name in connections)
    assert bucket.listing() == []


def test_a_wrong_secret_fails_with_its_cause_and_is_never_printed(project, bucket):
    bucket.put({"t.csv": "n\n1\n"})
    project.configure(connections={"lake": bucket.connection(secret_key=WRONG, session_token="MySecret-token")})
    project.transform(f"FROM '{bucket.url}/t.csv'")
    copy = ["sql", f"COPY (SELECT 1) TO '{bucket.url}/t.csv'"]
    assert "MySecret" not in project.all_output(["run"], ["check", "--connections"], ["explain"], ["lineage"], copy)
    project.configure(connections={"lake": bucket.connection(secret_key=WRONG)})
    reason = project.failure().lower()
    assert any(word in reason for word in ("403", "signature", "denied", "refused")), reason
    assert "mysecret" not in reason
    assert bucket.get("t.csv") == b"n\n1\n"


def test_a_silent_server_times_out(project, bucket, proxy):
    project.configure(connections={"lake": bucket.connection(url=proxy.url, timeout="1 second")})
    proxy.answer = lambda _: time.sleep(TIMEOUT)
    start = time.monotonic()
    message = project.refuses(f"FROM '{bucket.url}/t.csv'").lower()
    assert any(word in message for word in ("timeout", "timed out", "no answer")), message
    assert time.monotonic() - start < TIMEOUT / 2
