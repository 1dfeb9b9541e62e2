import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, Self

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

    def upload(self, project: str, name: str, source: Path, kind: str = "auto") -> tuple[str, Job]:
        """Sends a folder, a zip or an image. Returns the dataset's id and its import."""
        return self.create_dataset(project, name, self.transfer(project, source), kind)

    def transfer(self, project: str, source: Path) -> str:
        """Sends a folder or a file in chunks, and returns the upload's id."""
        root = source if source.is_dir() else source.parent
        paths = sorted(path for path in source.rglob("*") if path.is_file()) if source.is_dir() else [source]
        if not paths:
            raise ApiError(f"{source} is empty. Choose a folder with images in it.")
        files = [{"path": path.relative_to(root).as_posix(), "size": path.stat().st_size} for path in paths]
        upload = self.call("POST", "/uploads", json={"project": project, "files": files})
        for number, chunk in enumerate(_chunks(paths, upload["chunk_bytes"])):
            self.call("PUT", f"/uploads/{upload['id']}/chunks/{number}", content=chunk)
        return upload["id"]

    def create_dataset(self, project: str, name: str, upload: str, kind: str = "auto") -> tuple[str, Job]:
        started = self.call(
            "POST", "/datasets", json={"project": project, "name": name, "kind": kind, "upload": upload}
        )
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


def _chunks(paths: list[Path], size_bytes: int) -> Iterator[bytes]:
    pending = bytearray()
    for path in paths:
        with path.open("rb") as stream:
            while piece := stream.read(size_bytes - len(pending)):
                pending += piece
                if len(pending) == size_bytes:
                    yield bytes(pending)
                    pending.clear()
    if pending:
        yield bytes(pending)
