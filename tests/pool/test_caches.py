import shutil

import numpy as np

from pickwise.store.files import encode_arrays, read_arrays
from support.pools import begin, blobs
from support.service import running


def test_a_cache_left_by_writes_that_the_store_lost_is_not_used(tmp_path):
    folder, data = tmp_path / "data", blobs((60, 60, 60))

    def upload(folder, items):
        with running(folder, exact_items=50) as service:
            service.client.add_items("c", items.ids, items.vectors)
            return service.client.search("c", vectors=items.vectors[:5])

    with running(folder) as service:
        service.client.create_pool("c", dim=8)
    restored, clean = (shutil.copytree(folder, tmp_path / name) for name in ("restored", "clean"))
    upload(folder, blobs((60, 60, 60), seed=1))
    shutil.copytree(folder / "cache", restored / "cache")
    assert upload(restored, data) == upload(clean, data)


def test_shards_cached_as_signed_bytes_by_the_first_release_are_built_again(tmp_path):
    data = blobs((60, 60, 60))
    with running(tmp_path, exact_items=50) as service:
        begin(service.client, data)
        found = service.client.search("c", vectors=data.vectors[:5])
    (path,) = tmp_path.glob("cache/*/*.shard")
    arrays = read_arrays(path)
    arrays["codes"] = (arrays["codes"].astype(int) - 128).astype("i1")
    arrays["source"] = np.array(" ".join(str(arrays["source"]).split()[-2:]))
    path.write_bytes(encode_arrays(arrays))
    with running(tmp_path, exact_items=50) as service:
        assert service.client.search("c", vectors=data.vectors[:5]) == found
