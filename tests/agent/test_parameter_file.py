import pytest

from agent.settings import load_settings
from agent.settings.parameter_file import save_parameters
from core.errors import InvalidInput
from core.parameters import DEFAULT, PUBLISHED


def test_a_set_is_chosen_by_name_or_by_file(tmp_path):
    changed = DEFAULT.changed({"shrinkage.slope": 1.05})
    save_parameters(changed, tmp_path / "mine.json")
    assert load_settings(parameters="mine.json").parameter_set() == changed
    assert load_settings(parameters="published").parameter_set() == PUBLISHED
    assert changed.version != DEFAULT.version


@pytest.mark.parametrize("numbers", ['{"slop": 1}', '{"slope": -1}', '{"slope": "steep"}'])
def test_a_bad_number_is_named(tmp_path, numbers):
    (tmp_path / "bad.json").write_text(f'{{"format": 1, "parameters": {{"shrinkage": {numbers}}}}}')
    with pytest.raises(InvalidInput, match=r"MOORLINE_PARAMETERS.*slop"):
        load_settings(parameters="bad.json")
