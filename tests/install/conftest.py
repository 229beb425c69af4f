"""What the tests of installing share."""

import os

import pytest
from outside import BUILD, CMAKE, run


@pytest.fixture(scope="session", autouse=True)
def plain_environment(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        for name in list(os.environ):
            if name.startswith("KERNELCAST_") or name in ("PYTHONPATH", "CMAKE_BUILD_TYPE"):
                patch.delenv(name)
        patch.setenv("KERNELCAST_CACHE_DIR", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="session")
def prefix(tmp_path_factory):
    """An installation that has since been moved."""
    folder = tmp_path_factory.mktemp("installed")
    run(CMAKE, "--install", BUILD, "--prefix", folder / "first")
    return (folder / "first").rename(folder / "moved here")


@pytest.fixture(scope="session")
def packages(tmp_path_factory):
    """Each Debian package's file, by its name."""
    folder = tmp_path_factory.mktemp("packages")
    run(CMAKE.with_name("cpack"), "-B", folder, cwd=BUILD, umask=0o077)
    return {path.name.split("_")[0]: path for path in folder.glob("*.deb")}
