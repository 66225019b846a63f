import threading

import numpy as np
import pytest

from stylo_spark.cores import MOST_CORES, on_cores, with_cores
from stylo_spark.methods.style.trials import fit_model
from stylo_spark.store.objects import flatten
from tests.models import SHRINKAGE, population_model, training_of


def thread(_):
    return threading.get_ident()


def test_a_task_has_one_core_unless_it_is_given_more():
    assert set(on_cores(thread, range(5))) == {threading.get_ident()}
    meeting = threading.Barrier(2, timeout=30)
    assert sorted(with_cores(2, lambda items: on_cores(lambda _: meeting.wait(), items), "ab")) == [0, 1]
    assert set(on_cores(thread, range(5))) == {threading.get_ident()}


def test_threads_start_none_of_their_own_and_are_few():
    found = with_cores(64, lambda items: on_cores(lambda _: set(on_cores(thread, "abc")), items), range(99))
    assert {len(each) for each in found} == {1} and len(set.union(*found)) <= MOST_CORES


def test_a_failure_in_a_thread_is_the_tasks():
    with pytest.raises(ZeroDivisionError):
        with_cores(2, lambda items: on_cores(lambda n: 1 / n, items), [1, 0, 2])


def test_the_cores_do_not_change_a_model():
    shared = with_cores(3, lambda works: fit_model(training_of(works, 1000), SHRINKAGE), [5] * 12)
    ours, theirs = (flatten(model, "model") for model in (shared, population_model()))
    assert ours.keys() == theirs.keys()
    for path, array in ours.items():
        np.testing.assert_array_equal(np.asarray(array), np.asarray(theirs[path]), path)
