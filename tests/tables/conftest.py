import pytest

from wearsift.tables import read_table


@pytest.fixture
def read(tmp_path):
    def read(text, name="plant.csv", saved_as="utf-8", **options):
        (tmp_path / name).write_bytes(text.encode(saved_as))
        return read_table(tmp_path / name, **options)

    return read
