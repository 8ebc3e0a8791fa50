import numpy as np
import pytest

from benchmarks.case import find_cases
from benchmarks.peers import PYMC_MODELS
from benchmarks.simulators import FIELD_STUDIES, SCALE_STUDIES
from benchmarks.simulators.study import MODELS
from bugs.formats import as_dataset, read_data, read_source
from bugs.language import parse
from bugs.model import Model

STUDIES = FIELD_STUDIES | SCALE_STUDIES


def test_models_simulators_and_the_list_of_models_match():
    assert {path.stem for path in MODELS.glob("*.bug")} == set(STUDIES)
    assert set(PYMC_MODELS) <= set(FIELD_STUDIES)
    listed = (MODELS.parent / "README.md").read_text(encoding="utf-8")
    assert [name for name in STUDIES if f"`{name}`" not in listed] == []


@pytest.mark.filterwarnings("error::bugs.BugsWarning")
@pytest.mark.parametrize("name", STUDIES)
def test_the_data_and_inits_suit_the_model(name):
    study = STUDIES[name]
    data, inits = study.simulate(min(study.units["small"], 200))
    model = Model(parse(read_source(study.model)), as_dataset(data), seed=1)
    model.set_values(as_dataset(inits).arrays, 0)
    assert set(study.monitor) <= set(model.shapes)
    assert model.size.observed > 0


def test_an_exported_case_reads_back_and_is_the_same_each_time(tmp_path):
    study = FIELD_STUDIES["jolly_seber"]
    first, second = (study.export(tmp_path / copy, "small") for copy in "ab")
    large = study.export(tmp_path / "b", "large")
    assert find_cases(tmp_path) == [first, large, second]
    assert first.fingerprint == second.fingerprint != large.fingerprint
    np.testing.assert_array_equal(read_data(first.folder / "data.R").arrays["caught"], study.simulate(120)[0]["caught"])
