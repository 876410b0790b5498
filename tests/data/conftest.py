import csv
import io
import json

import openpyxl
import pytest

from tests.data.loading import load_file


def as_csv(rows, **style):
    text = io.StringIO()
    writer = csv.DictWriter(text, rows[0], **style)
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue()


WRITERS = {
    "jsonl": lambda rows: "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows),
    "json": lambda rows: json.dumps(rows, ensure_ascii=False, indent=2),
    "csv": as_csv,
    "tsv": lambda rows: as_csv(rows, delimiter="\t"),
}


@pytest.fixture(scope="session")
def save(tmp_path_factory):
    """Writes text, bytes or rows under a file name whose ending gives the format."""
    folder = tmp_path_factory.mktemp("inputs")

    def save(name, content, encoding="utf-8"):
        path = folder / name
        if isinstance(content, list) and path.suffix == ".xlsx":
            book = openpyxl.Workbook()
            for row in [list(content[0]), *(list(row.values()) for row in content)]:
                book.active.append(row)
            book.save(path)
            return path
        if isinstance(content, list):
            content = WRITERS[path.suffix[1:]](content)
        path.write_bytes(content if isinstance(content, bytes) else content.encode(encoding))
        return path

    return save


@pytest.fixture(scope="session")
def load():
    return load_file
