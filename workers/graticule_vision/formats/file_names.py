"""Matches the file names that a label file gives to the paths of an upload."""

from collections import defaultdict
from collections.abc import Iterable
from itertools import takewhile

from graticule_domain.errors import Refusal
from graticule_domain.uploads import is_image, tidy_path


class FileIndex:
    """Finds a file by its name with or without folders or extension, in any letter case."""

    def __init__(self, paths: Iterable[str]) -> None:
        self._paths = dict.fromkeys(paths)
        self._by_stem: dict[str, list[str]] = defaultdict(list)
        for path in self._paths:
            self._by_stem[_parts(path)[-1]].append(path)

    def find(self, name: str, folder: str = "") -> str:
        """The path that `name` means, in a label file that lies in `folder`."""
        name = tidy_path(name.strip())
        if (beside := tidy_path(f"{folder}/{name}")) in self._paths:
            return beside
        parts = _parts(name)
        candidates = [path for path in self._by_stem.get(parts[-1], []) if self._may_mean(parts, path)]
        if not candidates:
            raise Refusal(f"No image in the upload is named '{name}'. Correct the name, or add the image.")
        ranks = {
            path: (
                path.startswith(f"{folder}/"),
                _shared_ending(parts, _parts(path)),
                path.casefold().endswith(name.rpartition("/")[2].casefold()),
                path.endswith(name.rpartition("/")[2]),
            )
            for path in candidates
        }
        best_rank = max(ranks.values())
        best = [path for path, rank in ranks.items() if rank == best_rank]
        if len(best) > 1:
            raise Refusal(f"'{name}' could be {best[0]} or {best[1]}. Give its folder and extension.")
        return best[0]

    @staticmethod
    def _may_mean(parts: list[str], path: str) -> bool:
        """`day1/a.png` never means `day2/a.png`, but a full path from another computer may mean any `a.png`."""
        own = _parts(path)
        return _shared_ending(parts, own) >= min(2, len(parts), len(own)) or len(parts) > 2


def _parts(path: str) -> list[str]:
    return (path.rpartition(".")[0] if is_image(path) else path).casefold().split("/")


def _shared_ending(first: list[str], second: list[str]) -> int:
    return sum(1 for _ in takewhile(lambda pair: pair[0] == pair[1], zip(first[::-1], second[::-1], strict=False)))
