import shutil
import tempfile
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import IO

import boto3
from botocore.awsrequest import AWSRequest
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError, FlexibleChecksumError
from urllib3.exceptions import HTTPError

from graticule.files.store import Item, Listed, StoreUnavailable

_WRITERS = 8
# Waiting does not mend these.
_OF_ONE_FILE = ("InvalidObjectState", "InvalidRange", "EntityTooLarge")
# Below this, asking whether a key exists costs as much as writing it.
_SMALL_BYTES = 1 << 20
# One PUT takes up to 5 GB; larger files go in parts.
_SINGLE_PUT_BYTES = 256 << 20


class BucketStore:
    is_remote = True

    def __init__(self, bucket: str, endpoint_url: str | None) -> None:
        config = Config(
            signature_version="s3v4",
            max_pool_connections=64,
            connect_timeout=3,
            # All tries of a deletion must end within the time for which Postgres keeps clean-up's lock.
            read_timeout=15,
            retries={"mode": "standard", "total_max_attempts": 3},
        )
        self._bucket, self._marked = bucket, {""}
        self._s3 = boto3.Session().client("s3", endpoint_url=endpoint_url, config=config)
        self._s3.meta.events.register("before-sign.s3.PutObject", _send_body_at_once)

    def prepare(self) -> None:
        try:
            with _plain_errors():
                self._s3.head_bucket(Bucket=self._bucket)
        except FileNotFoundError:
            region = self._s3.meta.region_name
            # S3 rejects its default region when it is spelt out.
            located = region not in (None, "us-east-1", "aws-global")
            options = {"CreateBucketConfiguration": {"LocationConstraint": region}} if located else {}
            with _plain_errors():
                self._s3.create_bucket(Bucket=self._bucket, **options)

    def put(self, items: Sequence[Item], lasting: bool = True) -> None:
        if len(items) == 1:
            self._put(items[0])
        else:
            with ThreadPoolExecutor(_WRITERS) as pool:
                list(pool.map(self._put, items))

    def _put(self, item: Item) -> None:
        key, size_bytes, _ = item
        if size_bytes > _SMALL_BYTES:
            with suppress(FileNotFoundError):
                if self.size_bytes(key) == size_bytes:
                    return
        with item.open() as content, _plain_errors():
            if size_bytes <= _SINGLE_PUT_BYTES:
                self._s3.put_object(Bucket=self._bucket, Key=key, Body=content)
            else:
                self._s3.upload_fileobj(content, self._bucket, key)

    def open(self, key: str) -> IO[bytes]:
        with _plain_errors():
            return self._s3.get_object(Bucket=self._bucket, Key=key)["Body"]

    def read_range(self, key: str, start: int, end: int) -> bytes:
        with _plain_errors():
            return self._s3.get_object(Bucket=self._bucket, Key=key, Range=f"bytes={start}-{end - 1}")["Body"].read()

    @contextmanager
    def local_path(self, key: str) -> Iterator[Path]:
        with tempfile.NamedTemporaryFile() as copy:
            with closing(self.open(key)) as body, _plain_errors():
                shutil.copyfileobj(body, copy, 1 << 20)
            copy.flush()
            yield Path(copy.name)

    def size_bytes(self, key: str) -> int:
        with _plain_errors():
            return self._s3.head_object(Bucket=self._bucket, Key=key)["ContentLength"]

    def listing(self) -> Iterator[Listed]:
        with _plain_errors():
            for page in self._s3.get_paginator("list_objects_v2").paginate(Bucket=self._bucket):
                files = (each for each in page.get("Contents", ()) if not each["Key"].endswith("/"))
                yield from (Listed(each["Key"], each["LastModified"]) for each in files)

    def delete(self, key: str) -> None:
        with _plain_errors():
            # SeaweedFS up to 4.41 sweeps an emptied folder that has no marker, with any file that has just come in.
            if (folder := key[: key.rfind("/") + 1]) not in self._marked:
                self._s3.put_object(Bucket=self._bucket, Key=folder)
                self._marked.add(folder)
            self._s3.delete_object(Bucket=self._bucket, Key=key)


def _send_body_at_once(request: AWSRequest, **event: object) -> None:
    """Waiting for "100 Continue" adds a round trip to every file."""
    del request.headers["Expect"]


@contextmanager
def _plain_errors() -> Iterator[None]:
    try:
        yield
    except ClientError as error:
        code = error.response.get("Error", {}).get("Code")
        if code in _OF_ONE_FILE:
            raise
        if error.response["ResponseMetadata"]["HTTPStatusCode"] == 404 and code != "NoSuchBucket":
            raise FileNotFoundError(str(error)) from error
        raise StoreUnavailable(str(error)) from error
    except FlexibleChecksumError as error:
        raise FileNotFoundError(f"The bucket holds no sound copy: {error}") from error
    # botocore lets a TLS error in the middle of a body through as it is.
    except (BotoCoreError, HTTPError) as error:
        raise StoreUnavailable(str(error)) from error
