"""The engines are optional."""

import re
from pathlib import Path

import pytest

ENGINES = {"dask", "distributed", "joblib", "ray"}


def test_the_package_imports_no_engine(run_python):
    assert not ENGINES & set(run_python("import sys, kernelcast; print(*sys.modules)").split())


@pytest.mark.parametrize(
    ("extra", "absent"),
    [("dask", "dask"), ("dask", "distributed"), ("ray", "ray"), ("joblib", "joblib")],
)
def test_an_absent_engine_names_its_extra(run_python, extra, absent):
    message = run_python(f"""
        import sys
        sys.modules["{absent}"] = None
        try:
            import kernelcast.{extra}
        except ImportError as error:
            print(error)
    """)
    assert f'pip install "kernelcast[{extra}]"' in message
    project = (Path(__file__).parents[2] / "pyproject.toml").read_text()
    extras = project.partition("[project.optional-dependencies]")[2].partition("\n[")[0]
    assert re.search(rf'^{extra} = \[.*"{absent}\b', extras, re.MULTILINE)
