import json

from pipelines import cli
from pipelines.command import Exit, run

TEXT = "昨天，一场马拉松在义乌市举行。"


def test_a_text_gives_a_table(capsys):
    assert run(cli.main, ["tag", TEXT]) == Exit.DONE
    assert capsys.readouterr().out.splitlines() == [
        "article\tfield\ttext\ttype\tstart\tend",
        "0\tbody\t义乌市\tLOC\t9\t12",
    ]


def test_a_file_is_read_as_locate_reads_it(tmp_path, capsys):
    file = tmp_path / "news.csv"
    file.write_text(f"编号,标题,正文\na7,记者在洛阳市采访,{TEXT}\n", encoding="gb18030")
    assert run(cli.main, ["tag", str(file), "--json"]) == Exit.DONE
    rows = [list(json.loads(line).values()) for line in capsys.readouterr().out.splitlines()]
    assert rows == [["a7", "title", "洛阳市", "LOC", 3, 6], ["a7", "body", "义乌市", "LOC", 9, 12]]


def test_no_text_or_no_full_tagger_is_a_usage_error():
    assert run(cli.main, ["tag", " "]) == Exit.USAGE
    assert run(cli.main, ["tag", TEXT, "--model", "default"]) == Exit.USAGE
