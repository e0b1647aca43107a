import json
import unicodedata

from agent_skills_core.filestore import FileStore
from hypothesis import given
from hypothesis import strategies as st
from skctl.console import harmless
from skctl.downloads import Downloads
from skctl.layout import cells, clip, outline, table
from skctl.shapes import Shape


@given(st.text(st.characters()))
def test_output_has_no_controls_and_json_keeps_its_meaning(text):
    assert all(unicodedata.category(c) != "Cc" or c in "\t\n" for c in harmless(text))
    assert json.loads(harmless(json.dumps(text, ensure_ascii=False))) == json.loads(json.dumps(text))


@given(st.text(), st.integers(1, 30))
def test_clipped_text_fits(text, width):
    assert cells(clip(text, width)) <= width


def test_columns_line_up_with_wide_characters():
    assert table([["回声", "a"], ["b", "c" * 50]], 30) == f"回声  a\nb     {'c' * 23}…"


def test_an_outline_uses_tables_only_where_nothing_is_lost():
    value = {"rows": [{"a": 1, "b": "x"}], "grid": [["p", "q"]], "pages": [{"text": "one\ntwo"}], "none": [[]]}
    assert outline(value).splitlines() == [
        *("rows:", "  a  b", "  1  x"),
        *("grid:", "  p  q"),
        *("pages:", "  - text:", "      one", "      two"),
        *("none:", "  - []"),
    ]


def test_a_file_stays_inside_the_folder(tmp_path):
    downloads = Downloads(FileStore(), tmp_path / "out", for_person=False)
    saved = downloads.receive({"name": "../a.txt", "size": 1, "base64": "eA=="}, Shape({"x-file": True}))
    assert saved["path"] == str(tmp_path / "out/a.txt")


def test_a_file_that_cannot_be_saved_stays_in_the_result(tmp_path):
    downloads, file = Downloads(FileStore(), tmp_path, for_person=False), {"name": "a", "size": 1, "ref": "gone"}
    assert downloads.receive(file, Shape({"x-file": True})) == file
    assert "could not be saved" in downloads.failures[0]
