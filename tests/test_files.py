import pytest

import evalframe as ef
from evalframe.files import write_whole


def test_a_link_and_the_mode_survive(tmp_path):
    target, link = tmp_path / "target.txt", tmp_path / "link.txt"
    target.write_text("old")
    target.chmod(0o640)
    link.symlink_to(target)
    write_whole(link, "né")
    assert link.is_symlink() and target.read_text("utf-8") == "né"
    assert target.stat().st_mode & 0o777 == 0o640
    assert sorted(tmp_path.iterdir()) == [link, target]


@pytest.mark.parametrize("name", ["absent/report.html", "."])
def test_a_path_that_cannot_be_a_file_is_refused(tmp_path, name):
    with pytest.raises(ef.UsageError, match="Cannot write"):
        write_whole(tmp_path / name, "text")
    assert not list(tmp_path.iterdir())
