import pytest
from condyle._files import decode

TEXTS = [
    "time;épaule_x (°);Knöchel_y (µm)\n0,1;2,5;3\n",
    "Prüfung – “Knie” 2\n" + "0.125\t-13.5\t7\n" * 2000,
    "1 2 3\n" * 5000 + "exporté\n",
    "<?xml version='1.0' encoding='ISO-8859-1'?>\n<robot name='bras_école'><link name='a'/></robot>\n",
]


@pytest.mark.parametrize(
    "encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]
)
@pytest.mark.parametrize("text", TEXTS + [text + " " for text in TEXTS], ids=range(8))
def test_text_comes_back_and_is_written_as_it_was(text, encoding):
    raw = text.encode(encoding)
    found, named = decode(raw)
    assert (found, found.encode(named)) == (text, raw)


@pytest.mark.parametrize(
    "text", ["x\t−1.5\t−2.5\t−3.5\n", "°,°,°,µm\n1,2,3,4\n", "ÄÖÜ_X,ÄÖÜ_Y\n1,2\n", "膝_x\n1\n"]
)
def test_utf_8_that_is_dense_with_signs(text):
    assert decode(text.encode()) == (text, "utf_8")


@pytest.mark.parametrize("raw", [b"", b"\x81", bytes(range(255))])
def test_any_bytes_give_text(raw):
    text, encoding = decode(raw)
    assert text.encode(encoding) == raw
