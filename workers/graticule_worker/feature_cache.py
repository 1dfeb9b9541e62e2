from collections.abc import Mapping, Sequence

import numpy as np

from graticule.registry.models import CachedFeature

_KEYS_A_QUERY = 500


class DatabaseFeatureCache:
    def get_many(self, keys: Sequence[str]) -> dict[str, np.ndarray]:
        found: dict[str, np.ndarray] = {}
        for start in range(0, len(keys), _KEYS_A_QUERY):
            rows = CachedFeature.objects.filter(key__in=keys[start : start + _KEYS_A_QUERY])
            found |= {key: np.frombuffer(values, "<f4") for key, values in rows.values_list("key", "values")}
        return found

    def put_many(self, features: Mapping[str, np.ndarray]) -> None:
        rows = [CachedFeature(key=key, values=features[key].astype("<f4").tobytes()) for key in sorted(features)]
        CachedFeature.objects.bulk_create(rows, ignore_conflicts=True)
