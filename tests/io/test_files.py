import pytest

from bss_cli.errors import InputError
from bss_cli.io.files import write_text, written_whole
from tests.recordings import contents


@pytest.mark.parametrize(("fault", "raised"), [(OSError, InputError), (KeyboardInterrupt, KeyboardInterrupt)])
def test_a_write_that_fails_leaves_the_earlier_file(tmp_path, fault, raised):
    write_text(tmp_path / "new/a.txt", "earlier é")
    with pytest.raises(raised), written_whole(tmp_path / "new/a.txt") as partial:
        partial.write_text("half")
        raise fault
    assert contents(tmp_path) == {"new/a.txt": "earlier é".encode()}
