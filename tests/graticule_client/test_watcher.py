import os
from contextlib import closing

import numpy as np
import pytest

from graticule_client import ApiError, JobFailed
from graticule_client.watching import watcher
from graticule_client.watching.ledger import Ledger
from tests.support.pictures import encoded, field_png, write_files


class Bench:
    """A watcher whose clock moves only when told, and whose submissions are listed."""

    def __init__(self, folder, ledger):
        self.folder, self.ledger, self.now, self.most_bytes = folder, ledger, 0, 1 << 30
        self.sent, self.keys, self.errors, self.refused, self.fault = [], [], [], [], None
        self.restart()

    def monotonic(self):
        return self.now

    def restart(self):
        self.watcher = watcher.Watcher(self.folder, self.ledger, watcher.Timing(), self.submit, self.report)

    def submit(self, name, copy, key, is_stub):
        self.keys.append(key)
        if self.fault:
            raise self.fault
        if copy.stat().st_size > self.most_bytes:
            raise ApiError("It is too large.", 413)
        assert is_stub == (copy.stat().st_size <= 8)
        if is_stub:
            self.refused.append(name)
            raise JobFailed("It is unreadable.", 400)
        self.sent.append((name, copy.read_bytes()))
        return {"id": key}

    def report(self, name, result):
        if isinstance(result, str):
            self.errors.append(result)

    def after(self, seconds, files=()):
        """What is sent once the files have been there for so long."""
        write_files(self.folder, dict(files))
        self.sent.clear()
        self.watcher.look()
        self.now += seconds
        self.watcher.look()
        return dict(self.sent)


@pytest.fixture
def bench(tmp_path, monkeypatch):
    (tmp_path / "scope").mkdir()
    with closing(Ledger(tmp_path / "ledger.sqlite3")) as ledger:
        monkeypatch.setattr(watcher, "time", bench := Bench(tmp_path / "scope", ledger))
        yield bench


def test_a_file_is_sent_when_settled_and_once_for_each_path_and_content(bench):
    first, second, latin = field_png(seed=1), field_png(seed=2), os.fsdecode(b"pr\xfcfung/b.PNG")
    assert bench.after(1, {"a.png": first, ".a.png": first, "a.png.tmp": first, "notes.txt": b"Etched"}) == {}
    assert bench.after(1) == {"a.png": first}
    assert bench.after(2, {"a.png": second, latin: second}) == {"a.png": second, latin: second}
    bench.restart()
    (bench.folder / "loop").symlink_to(bench.folder)
    assert bench.after(2, {"a.png": first}) == {}
    assert (len(set(bench.keys)), bench.errors) == (3, [])


def test_a_writer_that_pauses_is_waited_for(bench):
    png, black = field_png(), encoded(np.zeros((80, 80), np.uint8), "TIFF")
    assert bench.after(59, {"a.png": png[:-100], "black.tif": black}) == {}
    assert bench.errors == []
    assert bench.after(1) == {"black.tif": black}
    assert bench.refused == ["a.png"]
    bench.restart()
    assert bench.after(600) == {}
    assert len(bench.errors) == 1
    assert "stops before its end" in bench.errors[0]
    assert bench.after(2, {"a.png": png}) == {"a.png": png}
    bench.after(60, {"a.png": field_png(seed=9)[:-100]})
    assert len(bench.errors) == 2


def test_a_refusal_is_kept_and_other_faults_lose_no_file(bench):
    bench.fault = JobFailed("It is unreadable.", 400)
    bench.after(2, {"a.png": (png := field_png())})
    bench.restart()
    bench.after(600, {"a.png": png})
    assert (len(bench.keys), bench.errors) == (1, ["It is unreadable."])

    bench.ledger.reopen_refused()
    bench.restart()
    bench.fault = ApiError("The token was revoked.", 401)
    with pytest.raises(ApiError, match="revoked"):
        bench.after(2)
    bench.fault = ApiError("The site has a fault.", 500)
    bench.after(2)
    bench.fault = None
    assert bench.after(60) == {"a.png": png}
    refused, *again = bench.keys
    assert len(again) == 3
    assert len(set(again)) == 1
    assert refused not in again


def test_the_site_hears_of_a_file_that_it_turns_away_unseen(bench):
    bench.most_bytes = 100
    assert bench.after(2, {"a.png": field_png()}) == {}
    assert bench.refused == ["a.png"]
    assert bench.errors == ["It is too large. If it has a lot or specimen, it stays there for review."]


def test_a_file_with_no_suffix_and_a_zip_are_not_passed_over(bench):
    assert bench.after(2, files := {"field": field_png(), "fields.ZIP": b"PK and what is packed"}) == files


def test_a_wrong_option_stops_the_watcher_and_loses_no_file(bench):
    bench.fault = ApiError("The recipe has no part named nut.", 400)
    with pytest.raises(ApiError, match=r"a\.png was not sent.*no part named nut"):
        bench.after(2, {"a.png": (png := field_png())})
    bench.fault = None
    bench.restart()
    assert bench.after(2) == {"a.png": png}


def test_a_share_that_goes_away_is_reported_once_and_watched_again(bench, tmp_path):
    bench.after(2, {"a.png": field_png()})
    bench.folder.rename(tmp_path / "away")
    assert bench.after(600) == {}
    (tmp_path / "away").rename(bench.folder)
    assert list(bench.after(2, {"b.png": field_png()})) == ["b.png"]
    assert len(bench.errors) == 1
