import contextlib
import tempfile
import time
import zipfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO, Any, Self

import httpx

Job = dict[str, Any]


class ApiError(Exception):
    """The site refused a request, or a job did not succeed. The message names the cause."""


class Client:
    def __init__(self, url: str, token: str) -> None:
        self.http = httpx.Client(base_url=f"{url}/api/v1", headers={"Authorization": f"Bearer {token}"}, timeout=600)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.http.close()

    def call(self, method: str, path: str, **options: Any) -> Any:
        response = self.http.request(method, path, **options)
        if response.is_error:
            is_problem = response.headers.get("content-type") == "application/problem+json"
            raise ApiError(response.json()["detail"] if is_problem else f"The site answered {response.status_code}.")
        return response.json() if response.content else None

    def each(self, path: str, **query: Any) -> Iterator[dict[str, Any]]:
        """Every item of a list, page after page."""
        page = self.call("GET", path, params=query)
        yield from page["results"]
        while page["next"]:
            page = self.call("GET", page["next"])
            yield from page["results"]

    def wait_until_healthy(self, seconds: float = 180) -> None:
        deadline = time.monotonic() + seconds
        while True:
            try:
                self.call("GET", "/health")
                return
            except (ApiError, httpx.TransportError) as error:
                if time.monotonic() > deadline:
                    raise ApiError(f"The site is not healthy: {error}") from error
                time.sleep(0.2)

    def create_project(self, name: str) -> str:
        return self.call("POST", "/projects", json={"name": name})["id"]

    def upload(self, project: str, name: str, source: Path, kind: str = "classification") -> tuple[str, Job]:
        """Sends a folder, a zip or an image. Returns the dataset's id and its import."""
        with _as_one_file(source) as file:
            fields = {"project": project, "name": name, "kind": kind}
            started = self.call("POST", "/datasets", data=fields, files={"file": file})
        return started["id"], started["job"]

    def train(self, dataset: str, **request: Any) -> Job:
        """`request` may have `method`, `params` and `split`."""
        return self.call("POST", "/trainings", json={"dataset": dataset, **request})

    def wait(self, job: Job, watch: Callable[[Job], None] = lambda job: None) -> Job:
        """The job once it has succeeded."""
        started = time.monotonic()
        while job["state"] in ("queued", "running"):
            watch(job)
            time.sleep(min(1, 0.05 + (time.monotonic() - started) / 50))
            job = self.call("GET", f"/jobs/{job['id']}")
        if job["state"] != "succeeded":
            raise ApiError(job["error"] or "The job was cancelled.")
        return job

    def report(self, model: str) -> dict[str, Any]:
        return self.call("GET", f"/models/{model}/report")

    def predict(self, model: str, image: Path, **fields: Any) -> dict[str, Any]:
        with image.open("rb") as stream:
            answer = self.call("POST", f"/models/{model}/predict", data=fields, files={"image": (image.name, stream)})
        return self.wait(answer)["result"] if "state" in answer else answer


@contextlib.contextmanager
def _as_one_file(source: Path) -> Iterator[tuple[str, IO[bytes]]]:
    if not source.is_dir():
        with source.open("rb") as stream:
            yield source.name, stream
        return
    with tempfile.TemporaryFile() as packed:
        with zipfile.ZipFile(packed, "w", strict_timestamps=False) as archive:
            for path in sorted(source.rglob("*")):
                if path.is_file():
                    archive.write(path, path.relative_to(source))
        yield "upload.zip", packed
