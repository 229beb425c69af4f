"""The optional packages, each of which an extra of the same name installs."""

from __future__ import annotations

import importlib


def require(extra: str, *modules: str) -> None:
    """Imports the modules that `kernelcast.<extra>` needs, or says how to install them."""
    for module in modules:
        try:
            importlib.import_module(module)
        except ImportError as error:
            raise ImportError(
                f"kernelcast.{extra} needs {module} ({error}); "
                f'install it with pip install "kernelcast[{extra}]"',
                name=module,
            ) from error
