"""A real MLflow server on PostgreSQL and SeaweedFS's S3, a DVC remote there too, and a second clone."""

import os
import shutil
import subprocess
import tarfile
import tempfile
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace

import boto3
import httpx
import pytest
from botocore.exceptions import BotoCoreError, ClientError
from mills import QUICK, commit, finder, new_mill, repro, runs_of, set_params
from support import answers, free_port, needs, run, started, until

from pickglass.runtime.images import find_files
from pickglass.serving.contents import Contents

KEY, SECRET = "mill", "s3cret-of-the-mill"


@contextmanager
def postgres():
    """Its address. PostgreSQL refuses to run as root, and its own user cannot enter pytest's folders."""
    programs = max(Path("/usr/lib/postgresql").glob("*/bin"), default=Path("none"))
    needs(programs / "initdb")
    user, port = {"user": "postgres"} if os.getuid() == 0 else {}, free_port()
    with tempfile.TemporaryDirectory() as folder:
        if user:
            shutil.chown(folder, **user)
        Path(folder, "password").write_text(SECRET)
        setup = ["-D", "db", "-U", "mlflow", "--pwfile=password", "--auth=scram-sha-256", "--no-sync"]
        subprocess.run([programs / "initdb", *setup], cwd=folder, check=True, capture_output=True, **user)
        log, options = Path(folder, "log"), ["-D", "db", "-h", "127.0.0.1", "-p", port, "-k", ""]
        with started(folder, programs / "postgres", *options, log=log, **user) as server:
            until(lambda: "ready to accept" in log.read_text(), server)
            yield f"postgresql+psycopg2://mlflow@127.0.0.1:{port}/postgres"


@contextmanager
def object_store(folder):
    """Its address, with the buckets made."""
    needs("weed")
    ports = {part: free_port() for part in ("master", "volume", "filer", "s3")}
    options = [f"-{part}.port{kind}={free_port() if kind else ports[part]}" for part in ports for kind in ("", ".grpc")]
    options += ["-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-dir=.", "-s3", "-master.telemetry=false"]
    options += ["-master.volumeSizeLimitMB=16", "-volume.max=64", "-s3.port.iceberg=0"]
    keys = [f"AWS_ACCESS_KEY_ID={KEY}", f"AWS_SECRET_ACCESS_KEY={SECRET}"]
    address = f"http://127.0.0.1:{ports['s3']}"
    client = boto3.client("s3", "us-east-1", endpoint_url=address, aws_access_key_id=KEY, aws_secret_access_key=SECRET)

    def make_buckets():
        try:
            return [client.create_bucket(Bucket=name) for name in ("mlflow", "dvc")]
        except (BotoCoreError, ClientError):
            return False

    with started(folder, "env", *keys, "weed", "server", *options, log=folder / "weed.log") as server:
        until(make_buckets, server)
        yield address, client


@pytest.fixture(scope="module")
def team(cloth_folder, tmp_path_factory):
    root, port = tmp_path_factory.mktemp("team"), free_port()
    with postgres() as database, object_store(tmp_path_factory.mktemp("s3")) as (s3_address, s3):
        secrets = [f"AWS_ACCESS_KEY_ID={KEY}", f"AWS_SECRET_ACCESS_KEY={SECRET}", f"PGPASSWORD={SECRET}"]
        server = ["env", *secrets, f"MLFLOW_S3_ENDPOINT_URL={s3_address}", "MLFLOW_SERVER_ENABLE_JOB_EXECUTION=false"]
        server += ["mlflow", "server", "--backend-store-uri", database, "--artifacts-destination", "s3://mlflow"]
        server += ["--host", "127.0.0.1", "--port", port, "--workers", "1"]
        uri = f"http://127.0.0.1:{port}"

        @contextmanager
        def tracking():
            with started(root, *server, log=root / "mlflow.log") as process, httpx.Client(base_url=uri) as client:
                until(lambda: answers(client, "/health"), process)
                yield process

        mill = new_mill(root / "mill", cloth_folder)
        set_params(mill, tracking_uri=uri)
        run(mill, "git", "remote", "add", "origin", f"https://{KEY}:{SECRET}@git.invalid/mill.git")
        run(mill, "dvc", "remote", "add", "--default", "store", "s3://dvc/cloth")
        run(mill, "dvc", "remote", "modify", "store", "endpointurl", s3_address)
        sign_in(mill)
        with tracking():
            run(mill, "env", f"MLFLOW_TRACKING_TOKEN={SECRET}", "dvc", "repro")
        commit(mill)
        run(mill, "dvc", "push")
        yield SimpleNamespace(mill=mill, tracking=tracking, s3=s3, uri=uri, database=database)


def sign_in(mill):
    run(mill, "dvc", "remote", "modify", "--local", "store", "access_key_id", KEY)
    run(mill, "dvc", "remote", "modify", "--local", "store", "secret_access_key", SECRET)


@pytest.fixture
def clone(team, tmp_path):
    run(tmp_path, "git", "clone", team.mill, "clone")
    sign_in(tmp_path / "clone")
    return tmp_path / "clone"


def test_a_second_clone_trains_nothing_and_builds_the_same_bento(team, clone):
    with team.tracking():
        run(clone, "pickglass", "line", "checkout", "plain", "1")
        assert len(find_files(clone / "build/plain/checkouts/finder-1/images")) == len(find_files(team.mill / "data"))
        run(clone, "dvc", "pull")
        assert repro(clone) == {"register@plain", "package@plain"}
        assert len(finder(clone).client.search_model_versions("name = 'plain-finder'")) == 1
    ours, theirs = (Contents.find(mill / "build/plain/bento") for mill in (team.mill, clone))
    assert (ours.tag, ours.models) == (theirs.tag, theirs.models)
    assert not (clone / ".pickglass/mlflow.db").exists()


def test_no_credential_reaches_git_mlflow_or_the_bento(team):
    stored = [item["Key"] for item in team.s3.list_objects_v2(Bucket="mlflow")["Contents"]]
    assert any(key.endswith("card.json") for key in stored)
    places = {key: team.s3.get_object(Bucket="mlflow", Key=key)["Body"].read() for key in stored}
    with tarfile.open(team.mill / "build/plain/bento/plain.bento") as bento:
        places |= {member.name: bento.extractfile(member).read() for member in bento if member.isfile()}
    places["git"] = run(team.mill, "git", "log", "--all", "--patch").encode()
    dump = ["env", f"PGPASSWORD={SECRET}", "pg_dump", team.database.replace("+psycopg2", "")]
    places["database"] = run(team.mill, *dump).encode()
    assert b"plain-finder" in places["database"]
    assert [name for name, content in places.items() if SECRET.encode() in content] == []


def test_a_credential_in_a_file_that_git_keeps_stops_the_work(clone):
    run(clone, "dvc", "pull")
    run(clone, "dvc", "remote", "modify", "store", "secret_access_key", SECRET)
    printed = run(clone, "dvc", "repro", fails=True)
    assert "--local" in printed and SECRET not in printed


def test_a_server_that_is_down_or_goes_down_in_a_search_costs_nothing(team, clone, tmp_path):
    run(clone, "dvc", "pull")
    assert f"MLflow at {team.uri} cannot be used: it does not answer" in run(clone, "dvc", "repro", fails=True)
    set_params(clone, QUICK | {"settings": {"steps": 200}}, tracking_uri=team.uri)
    log = tmp_path / "repro.log"
    with team.tracking() as server, started(clone, "dvc", "repro", log=log) as dvc:
        until(lambda: any(clone.glob(".pickglass/searches/plain/*/*/*/reports.json")), dvc)
        server.terminate()
        assert dvc.wait(300) != 0
    assert "it does not answer" in log.read_text() and "Traceback" not in log.read_text()
    with team.tracking():
        assert "train@plain" in repro(clone)
        assert finder(clone).newest.number == 2 and "RUNNING" not in {each.info.status for each in runs_of(clone)}
