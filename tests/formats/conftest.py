import pytest

from pebls.engine.records import Records
from pebls.formats.reading import read_dataset, read_queries
from pebls.read_options import ReadOptions


class Files:
    """Writes small files, and reads them as a dataset or as queries."""

    def __init__(self, folder):
        self.folder = folder
        self.notes = []

    def write(self, content, name="data.csv"):
        path = self.folder / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    def reading(self, content, name="data.csv", **options):
        return read_dataset([self.write(content, name)], ReadOptions(**options))

    def read(self, content, name="data.csv", **options):
        return self.reading(content, name, **options).records

    def batches(self, content, schema, name="query.csv", **options):
        path = self.write(content, name)
        return read_queries([path], schema, ReadOptions(**options), note=self.notes.append)

    def query(self, content, schema, name="query.csv", **options):
        return Records.concatenate(self.batches(content, schema, name, **options))

    @staticmethod
    def columns(records):
        """Each feature's cells by name, with None for a missing number."""
        pairs = zip(records.schema.features, records.columns, strict=True)
        return {f.name: [None if x != x else x for x in column.tolist()] for f, column in pairs}

    def whole(self, records):
        fields = (records.ids, records.labels, records.groups, records.sequences)
        schema = records.schema
        return (schema.shape, schema.alphabet, schema.features, self.columns(records), *fields)


@pytest.fixture
def files(tmp_path):
    return Files(tmp_path)
