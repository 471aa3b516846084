import shutil

from support.pools import blobs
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
