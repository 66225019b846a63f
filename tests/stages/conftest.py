import pytest

from tests.stages.staging import TEXTS, WORKS, Staged


@pytest.fixture(scope="session")
def staged(tmp_path_factory):
    """Six authors, fitted."""
    return Staged(tmp_path_factory.mktemp("staged"), TEXTS, WORKS).fit()
