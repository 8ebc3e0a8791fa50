import functools
import multiprocessing
import os
import pickle
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import numpy as np
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

import bugs
from bugs.native.blas import one_blas_thread

MEAN = "model { mu ~ dnorm(0, 1); for (i in 1:length(y)) { y[i] ~ dnorm(mu, 1) } }"
OPTIONS = {"n_iter": 300, "n_chains": 3, "seed": 5}
NAMES = ["mu", "new", "theta"]


def test_chains_apart_equal_chains_together(folder):
    inits = [{"mu": value} for value in (-1, 0, 1)]
    model = bugs.jags_model("m.bug", "d.csv", inits, n_chains=3, seed=5)
    bugs.update(model, 1000)
    wanted = bugs.coda_samples(model, NAMES, 300, 2)
    with ThreadPoolExecutor(3) as threads:
        for executor in (None, threads):
            found = bugs.fit("m.bug", "d.csv", NAMES, executor=executor, inits=inits, thin=2, **OPTIONS)
            assert (found.iterations, found.shapes) == (wanted.iterations, wanted.shapes)
            np.testing.assert_array_equal(found.draws, wanted.draws)


def test_fits_that_overlap_share_the_limit_on_blas_threads():
    def threads():
        return [library["num_threads"] for library in threadpool_info() if library["user_api"] == "blas"]

    with threadpool_limits(2, "blas"):
        before, first, second = threads(), one_blas_thread(), one_blas_thread()
        first.__enter__(), second.__enter__(), first.__exit__(None, None, None)
        assert threads() == [1] * len(before)
        second.__exit__(None, None, None)
        assert threads() == before


def test_a_fitted_model_travels_to_another_process(folder):
    model = bugs.jags_model("m.bug", "d.csv", n_chains=2, seed=5)
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        far = pool.submit(bugs.coda_samples, model, NAMES, 100).result()
        with pytest.raises(bugs.BugsError, match="did you mean mu"):
            bugs.fit("m.bug", "d.csv", "muu", executor=pool)
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(far)).draws, bugs.coda_samples(model, NAMES, 100).draws)


def test_many_fits_and_one_that_fails():
    datasets = [{"y": [1, 2, 3]}, {"y": ["a"]}, {"y": [8.0]}]
    with pytest.raises(bugs.BugsError, match=r"datasets\[1\]"):
        bugs.fit_many(code=MEAN, datasets=datasets, **OPTIONS)
    with pytest.warns(bugs.BugsWarning, match=r"datasets\[1\]"):
        first, failed, last = bugs.fit_many(code=MEAN, datasets=datasets, keep_going=True, **OPTIONS)
    assert isinstance(failed, bugs.BugsError)
    assert (first["mu"].mean(), last["mu"].mean()) == pytest.approx((1.5, 4), abs=0.1)
    np.testing.assert_array_equal(last.draws, bugs.fit(code=MEAN, data=datasets[2], **{**OPTIONS, "seed": 7}).draws)


def test_dask_with_a_worker_that_dies(folder):
    from distributed import Client, LocalCluster

    def die_once(marker, samples):
        try:
            marker.touch(exist_ok=False)
        except FileExistsError:
            return samples.draws
        os._exit(1)

    datasets, marker = [{"y": [k, 1, 2]} for k in range(6)], folder / "died"
    settings = {"host": "127.0.0.1", "dashboard_address": None, "local_directory": folder, "memory_limit": 0}
    with LocalCluster(n_workers=2, threads_per_worker=1, **settings) as cluster, Client(cluster) as client:
        executor, summarise = client.get_executor(), functools.partial(die_once, marker)
        many = bugs.fit_many(code=MEAN, datasets=datasets, executor=executor, summarise=summarise, **OPTIONS)
        one = bugs.fit("m.bug", "d.csv", NAMES, executor=executor, **OPTIONS)
    assert marker.exists()
    np.testing.assert_array_equal(many, [fit.draws for fit in bugs.fit_many(code=MEAN, datasets=datasets, **OPTIONS)])
    np.testing.assert_array_equal(one.draws, bugs.fit("m.bug", "d.csv", NAMES, **OPTIONS).draws)


def test_unreadable_data_do_not_cost_the_other_fits(tmp_path):
    datasets = [{"y": [1, 2, 3]}, tmp_path / "absent.csv", {"y": [3, 4, 5]}]
    with pytest.warns(bugs.BugsWarning, match=r"datasets\[1\]: cannot read"):
        first, error, last = bugs.fit_many(code=MEAN, datasets=datasets, keep_going=True, quiet=True, **OPTIONS)
    assert isinstance(error, bugs.BugsError)
    assert [first["mu"].mean(), last["mu"].mean()] == pytest.approx([1.5, 3], abs=0.07)


def test_a_misspelt_option():
    with pytest.raises(bugs.BugsError, match=r"no option n_iters\n.*did you mean n_iter"):
        bugs.fit(code=MEAN, data={"y": [1]}, n_iters=10)
