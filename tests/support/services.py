"""Real Postgres, Redis and SeaweedFS on loopback."""

import os
import pwd
import secrets
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

import boto3
import psycopg
import redis
from botocore.config import Config

ROOT = Path(__file__).parents[2]


class Missing(Exception):
    pass


def program(*names):
    folders = [*sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True), ROOT / ".services/bin"]
    path = os.pathsep.join([*map(str, folders), os.environ["PATH"]])
    if found := next(filter(None, (shutil.which(name, path=path) for name in names)), None):
        return found
    raise Missing(f"{names[0]} is not installed; run tests/support/install-services")


def free_ports(count):
    with ExitStack() as stack:
        return [stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(count)]


def eventually(check, seconds=60):
    """The first truthy result of `check`, which may raise until then."""
    deadline = time.monotonic() + seconds
    while True:
        try:
            if result := check():
                return result
            raise TimeoutError(f"Still false after {seconds} s")
        except Exception:
            if time.monotonic() > deadline:
                raise
        time.sleep(0.1)


class Services:
    def __init__(self, folder, flushes):
        self.folder, self._flushes = folder, flushes
        self.postgres_port, self.redis_port, self.s3_port, *self._weed_ports = free_ports(10)
        self.keys = {"AWS_ACCESS_KEY_ID": "graticule", "AWS_SECRET_ACCESS_KEY": secrets.token_hex(16)}
        self.processes = {}
        self._sites = 0

    def new_site(self):
        """The settings of an empty site."""
        self._sites += 1
        name = f"site{self._sites}"
        with self._postgres() as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return {
            "GRATICULE_DATABASE_URL": f"postgres://graticule@127.0.0.1:{self.postgres_port}/{name}",
            "GRATICULE_REDIS_URL": f"redis://127.0.0.1:{self.redis_port}/{self._sites}",
            "GRATICULE_S3_BUCKET": name,
            "GRATICULE_S3_ENDPOINT_URL": f"http://127.0.0.1:{self.s3_port}",
            "AWS_EC2_METADATA_DISABLED": "true",
            **self.keys,
        }

    def start_postgres(self):
        data = self.folder / "postgres"
        is_new = not data.exists()
        data.mkdir(exist_ok=True)
        as_user = {}
        if os.geteuid() == 0:
            nobody = pwd.getpwnam("nobody")
            self.folder.chmod(0o711)
            os.chown(data, nobody.pw_uid, nobody.pw_gid)
            as_user = {"user": nobody.pw_uid, "group": nobody.pw_gid}
        initdb = Path(program("initdb")).resolve()
        command = [initdb, "-D", data, "-U", "graticule", "-A", "trust", "-E", "UTF8", "--no-locale", "--no-sync"]
        if is_new:
            subprocess.run(command, check=True, capture_output=True, cwd=data, **as_user)
        server = [initdb.with_name("postgres"), "-D", data, "-h", "127.0.0.1", "-p", str(self.postgres_port), "-k", ""]
        self._start("postgres", [*server, "-c", f"fsync={self._flushes}"], **as_user)
        eventually(self._postgres).close()

    def start_redis(self):
        self._start(
            "redis", [program("redis-server"), "--bind", "127.0.0.1", "--port", str(self.redis_port), "--save", ""]
        )
        eventually(redis.Redis("127.0.0.1", self.redis_port).ping)

    def start_s3(self):
        (self.folder / "s3").mkdir(exist_ok=True)
        parts = ["master.port", "master.port.grpc", "volume.port", "volume.port.grpc", "filer.port", "filer.port.grpc"]
        ports = dict(zip([*parts, "s3.port.grpc"], self._weed_ports, strict=True)) | {"s3.port": self.s3_port}
        options = ["-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.telemetry=false", "-s3", "-s3.port.iceberg=0"]
        options += ["-volume.max=400", "-master.volumeSizeLimitMB=512", f"-dir={self.folder / 's3'}"]
        options += [f"-{name}={port}" for name, port in ports.items()]
        self._start("s3", [program("weed"), "server", *options], env=os.environ | self.keys)

    def wait_for_s3(self):
        s3 = boto3.client(
            "s3",
            endpoint_url=f"http://127.0.0.1:{self.s3_port}",
            config=Config(signature_version="s3v4", retries={"total_max_attempts": 1}),
            **{name.lower(): value for name, value in self.keys.items()},
        )
        bucket = f"probe-{secrets.token_hex(4)}"
        eventually(lambda: s3.create_bucket(Bucket=bucket))
        eventually(lambda: s3.put_object(Bucket=bucket, Key="probe", Body=b"probe"))

    def stop(self, name):
        process = self.processes.pop(name)
        # Postgres must take its own children down.
        process.send_signal(signal.SIGQUIT if name == "postgres" else signal.SIGKILL)
        process.wait()

    def _postgres(self):
        return psycopg.connect(
            host="127.0.0.1", port=self.postgres_port, user="graticule", dbname="postgres", autocommit=True
        )

    def _start(self, name, command, **options):
        with (self.folder / f"{name}.log").open("a") as log:
            self.processes[name] = subprocess.Popen(command, stdout=log, stderr=log, cwd=self.folder, **options)


@contextmanager
def running_services(flushes=True):
    """Without `flushes`, Postgres outlives a kill but not a power cut, and empties its tables much faster."""
    with tempfile.TemporaryDirectory(prefix="graticule-services-") as folder:
        services = Services(Path(folder), flushes)
        try:
            services.start_s3()
            services.start_postgres()
            services.start_redis()
            services.wait_for_s3()
            yield services
        finally:
            for name in list(services.processes):
                services.stop(name)
