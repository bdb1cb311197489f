import pytest

from cosimdb.readers.documents.reader import read_documents
from cosimdb.readers.layout import Layout
from cosimdb.readers.taxonomies.reader import read_hierarchy


@pytest.fixture
def saved(tmp_path):
    def save(name, content):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return save


@pytest.fixture
def workbook(tmp_path):
    def save(**sheets):
        import openpyxl

        book = openpyxl.Workbook()
        for name, rows in sheets.items():
            sheet = book.create_sheet(name)
            for row in rows:
                sheet.append(row)
        book.save(tmp_path / "book.xlsx")
        return tmp_path / "book.xlsx"

    return save


@pytest.fixture
def read():
    """Each document's id, text and labels."""

    def documents(source, labelled=True, reject=None, **options):
        rows = read_documents(source, Layout(**options), labelled=labelled, reject=reject)
        return [document[:3] for document in rows]

    return documents


@pytest.fixture
def tree():
    """Each category's id with its name and parents."""

    def categories(source, **options):
        return {c.id: (c.name, c.parents or ()) for c in read_hierarchy(source, Layout(**options))}

    return categories
