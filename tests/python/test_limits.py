"""Going past a limit raises LimitError, wherever that is found out."""

import pytest

import kernelcast as kc


def test_a_compilation_that_takes_too_long_is_stopped_and_the_next_one_works(monkeypatch):
    source = """
        template <int D, long P> constexpr long size = size<D - 1, 2 * P> + size<D - 1, 2 * P + 1>;
        template <long P> constexpr long size<0, P> = 1;
        long f() { return size<50, 0>; }"""
    with monkeypatch.context() as patch:
        patch.setenv("KERNELCAST_COMPILE_TIMEOUT", "0.2")
        with pytest.raises(kc.LimitError, match="KERNELCAST_COMPILE_TIMEOUT"):
            kc.compile(source, language="cpp")
    assert kc.compile("int after_the_limit(int x) { return x + 1; }")(1) == 2


def test_too_many_parameters():
    parameters = ", ".join(f"int x{number}" for number in range(1025))
    with pytest.raises(kc.LimitError, match="1025 parameters; the limit is 1024"):
        kc.compile(f"int f({parameters}) {{ return x0; }}")


def test_a_local_build_that_takes_too_much_memory(monkeypatch):
    table = kc.compile("static int a[1L << 28] = {2}; int f(long i) { return a[i]++; }")
    monkeypatch.setenv("KERNELCAST_COMPILE_MEMORY", "200M")
    with pytest.raises(kc.LimitError, match="200M of memory"):
        table(0)


@pytest.mark.parametrize("side", [10**6, 10**7])
def test_an_output_beyond_any_memory_here_or_on_a_worker(client, side):
    cube = kc.compile("void cube(long n, double* y) { y[0] = 1; }", shapes="out y[n*n*n]")
    with pytest.raises(kc.LimitError):
        cube(side)
    with pytest.raises(kc.LimitError):
        client.submit(cube, side).result(60)
