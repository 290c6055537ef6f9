import json

from amended.cli.main import main
from tests.toy import write_run


def test_export_writes_once_and_then_wants_overwrite(tmp_path, capsys):
    out = tmp_path / "concepts.vec"
    table = write_run(tmp_path / "run") / "concepts"
    command = ["export", str(table), "--format", "word2vec", "--out", str(out), "--json"]
    assert main(command) == 0
    assert json.loads(capsys.readouterr().out) == {"rows": 4, "files": [str(out)]}
    assert out.read_text().splitlines()[:3] == ["4 4", "bank 1 0 0 0", "cat 0 0 0 1"]
    assert main(command) == 2
    assert main([*command, "--overwrite"]) == 0
