import pytest


@pytest.fixture(autouse=True)
def cache_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("ADSCORE_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"
