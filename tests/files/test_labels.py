import pytest

from stream_app.errors import UnderwayError
from stream_app.files.hints import Hints
from stream_app.files.labels import read_labels
from stream_app.files.reading import read_fixes
from tests.files.samples import START_S, table

EXPECTED = [("007", START_S * 1000, START_S * 1000 + 60_000, "walk")]


def rows(labels):
    return list(zip(*(column.tolist() for column in labels), strict=True))


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("labels.csv", "user,start,end,mode\n007,1790000000,1790000060000,walk\n"),
        (
            "Labels.CSV",
            "\ufeffDiary\n\nUser ID;Start;Finished at;Mode\n007;21.09.2026 16:13:20;21.09.2026 16:14:20; Walk \n;;;\n",
        ),
        ("labels.tsv", "user\tdate\tfrom\tto\tmode\n007\t2026-09-21\t16:13:20\t16:14:20\twalk\n"),
        (
            "Data/007/labels.txt",
            "Start Time\tEnd Time\tTransportation Mode\r\n2026/09/21 14:13:20\t2026/09/21 14:14:20\twalk\r\n",
        ),
    ],
)
def test_as_people_save_them(save, tmp_path, name, content):
    save(content, name)
    assert rows(read_labels(tmp_path, Hints(timezone="Europe/Zurich"))) == EXPECTED


def test_unusable_labels_are_counted(save, tmp_path, caplog):
    bad = "007,,1790000060,bus\n007,1790000060,1790000000,bus\n007,1790000000,1790000060,\n"
    save("user,start,end,mode\n007,1790000000,1790000060,walk\n" + bad, "labels.csv")
    assert rows(read_labels(tmp_path)) == EXPECTED
    assert [message.split(" (")[0] for message in caplog.messages] == [
        "Skipped 1 row without a usable time",
        "Skipped 1 row with the end before the start",
        "Skipped 1 row without a mode",
    ]


def test_a_label_across_the_repeated_hour(save, tmp_path):
    save("start,end,mode\n2026-10-25 02:50,2026-10-25 02:10,bus\n", "labels.csv")
    labels = read_labels(tmp_path, Hints(timezone="Europe/Zurich"))
    assert (labels.end - labels.start).tolist() == [20 * 60_000]


def test_tables_without_users_belong_together(save, tmp_path):
    save("start,end,mode\n1790000000,1790000060,walk\n", "labels.csv")
    save(table(), "points.csv")
    assert read_fixes([tmp_path]).tracks == [(read_labels(tmp_path).user[0], "")]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("user,start,mode\na,1,walk\n", "no end column"),
        ("start,end,mode\n2026-09-21 10:00,2026-09-21 11:00,walk\n", "--timezone"),
        ("start,end,mode\n1/2/2026 10:00Z,1/2/2026 11:00Z,walk\n", "--date-order"),
        ("start,end,mode\n10:00,11:00,walk\n", "no usable times"),
        ("start,end,mode\n", "has no labels"),
    ],
)
def test_refusals(save, tmp_path, content, message):
    save(content, "labels.csv")
    with pytest.raises(UnderwayError, match=message):
        read_labels(tmp_path)
