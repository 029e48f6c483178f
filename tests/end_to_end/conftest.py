import pytest
from mills import new_mill


@pytest.fixture
def mill(cloth_folder, tmp_path):
    return new_mill(tmp_path / "mill", cloth_folder)
