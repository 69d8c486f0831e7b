from docs import generate_passes


def test_the_table_of_passes_is_current():
    page = generate_passes.PAGE.read_text(encoding="utf-8")
    assert page == generate_passes.render(), "run `python docs/generate_passes.py`"
