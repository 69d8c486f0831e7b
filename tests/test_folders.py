"""A folder is written whole or not at all, and nothing else is lost."""

import pytest

from planish.support.errors import PlanishError
from planish.support.folders import OutputFolder
from planish.support.overwrites import register_input, tracking_files


def write(path, text="new", fails=False):
    folder = OutputFolder(path, "marker", {"model"})
    folder.check()
    with folder.drafting() as draft:
        for name in "marker", "model":
            (draft / name).write_text(text)
        if fails:
            raise KeyboardInterrupt
        folder.commit(draft)


def held(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {str(path.relative_to(folder)): path.read_text() for path in files}


def test_an_empty_folder_and_an_earlier_result_are_replaced(tmp_path):
    (tmp_path / "out").mkdir(0o700)
    for text in "old", "new":
        write(tmp_path / "out", text)
    assert held(tmp_path) == {"out/marker": "new", "out/model": "new"}
    assert (tmp_path / "out").stat().st_mode & 0o777 == 0o700


def test_an_interruption_leaves_the_earlier_result(tmp_path):
    write(tmp_path / "out", "old")
    with pytest.raises(KeyboardInterrupt):
        write(tmp_path / "out", fails=True)
    assert held(tmp_path) == {"out/marker": "old", "out/model": "old"}


@pytest.mark.parametrize("names", [["model"], ["marker", "notes"], ["marker", "model/inner"]])
def test_a_folder_with_anything_else_stays(tmp_path, names):
    for name in names:
        (tmp_path / "out" / name).parent.mkdir(exist_ok=True)
        (tmp_path / "out" / name).write_text("mine")
    with pytest.raises(PlanishError, match="would be lost"):
        write(tmp_path / "out")
    assert held(tmp_path / "out") == dict.fromkeys(names, "mine")


def test_a_file_that_comes_meanwhile_stays(tmp_path):
    folder = OutputFolder(tmp_path / "out", "marker", ())
    with pytest.raises(PlanishError, match="'notes'"), folder.drafting() as draft:
        folder.path.mkdir()
        (folder.path / "notes").write_text("mine")
        folder.commit(draft)
    assert held(tmp_path) == {"out/notes": "mine"}


def test_an_input_stays(tmp_path):
    write(tmp_path / "out", "old")
    with tracking_files(), pytest.raises(PlanishError, match="is an input"):
        register_input(tmp_path / "out" / "model")
        write(tmp_path / "out")


def test_no_link_is_written_through(tmp_path):
    write(tmp_path / "old", "old")
    (tmp_path / "link").symlink_to(tmp_path / "old")
    (tmp_path / "links").mkdir()
    (tmp_path / "links" / "marker").symlink_to(tmp_path / "old" / "marker")
    for name in "link", "links":
        write(tmp_path / name)
        assert held(tmp_path / name) == {"marker": "new", "model": "new"}
    assert held(tmp_path / "old") == {"marker": "old", "model": "old"}


@pytest.mark.parametrize(
    ("name", "cause"), [("file", "is a file"), ("a/b", "does not exist"), (".", "current folder")]
)
def test_what_is_no_place_for_a_folder(tmp_path, monkeypatch, name, cause):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "file").touch()
    with pytest.raises(PlanishError, match=cause):
        write(tmp_path / name)
