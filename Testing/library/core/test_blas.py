import numpy  # noqa: F401  # loads BLAS
from threadpoolctl import threadpool_info, threadpool_limits

from LiverFuzzySegLib.core.blas import one_blas_thread


def counts():
    return {each["num_threads"] for each in threadpool_info() if each["user_api"] == "blas"}


def test_blocks_that_overlap_give_blas_its_threads_back():
    with threadpool_limits(2, "blas"):
        before, first, second = counts(), one_blas_thread(), one_blas_thread()
        first.__enter__()
        second.__enter__()
        first.__exit__(None, None, None)
        assert counts() == {1}
        second.__exit__(None, None, None)
        assert counts() == before
