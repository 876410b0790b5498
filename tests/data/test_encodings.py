"""A file in any encoding gives its text, or a refusal that shows a sample and names the setting."""

import pytest

from judgecal.core.specs import CodePage, InputFile
from judgecal.data.rows import read_table
from judgecal.data.text import read_text
from judgecal.errors import InputError

PLAIN = "The parcel left our depot on Monday and should arrive this week.\n"
WESTERN = [
    "Die Größe lässt sich später ändern, dafür genügt ein Anruf.",
    "Votre colis a été expédié hier et arrivera bientôt à côté de chez vous.",
    "El envío llegará mañana, ¿necesita algún cambio más?",
    "A devolução é grátis e não há limite de peças.",
    "Vi skickar paketet på måndag, och du får spåra det här.",
    "We’ve marked it “urgent” – it won’t take long.",  # noqa: RUF001
    "Postage is 4 € or £3 for each parcel.",
]
OTHERS = [
    ("cp1252", "Postage is €4."),
    ("cp1252", "Où dîner, Zoë?"),
    ("mac-roman", WESTERN[0]),
    ("mac-roman", WESTERN[1]),
    ("mac-roman", WESTERN[5]),
    ("cp1250", "Przesyłka została już wysłana i dotrze w środę, dziękujemy."),
    ("cp1251", "Посылка уже отправлена и придёт в среду."),
    ("cp1253", "Το δέμα στάλθηκε χθες και φτάνει την Τετάρτη."),  # noqa: RUF001
    ("cp1254", "Siparişiniz yola çıktı, çarşamba günü ulaşacağını düşünüyoruz."),  # noqa: RUF001
    ("shift-jis", "荷物は昨日発送しました。水曜日に届く予定です。"),
    ("gbk", "包裹已经在昨天寄出了。预计星期三可以送到。"),
    ("euc-kr", "소포는 어제 발송되었으며 수요일에 도착할 예정입니다."),
]
SHAPES = {
    "tiny": lambda line: line,
    "dense": lambda line: f"{line}\n" * 300,
    "sparse": lambda line: f"{PLAIN * 40}{line}\n" * 10,
    "late": lambda line: PLAIN * 8000 + line,
}


@pytest.fixture
def file(tmp_path):
    def write(content, encoding=None):
        (tmp_path / "a.csv").write_bytes(content)
        return InputFile(tmp_path / "a.csv", encoding, "main's labels")

    return write


def refusal(file):
    with pytest.raises(InputError, match=r"main's labels .* as UTF-8, or set `encoding`") as error:
        read_text(file)
    assert error.value.message.isascii()
    return error.value.excerpt


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("line", WESTERN)
def test_windows_1252_is_read_and_reported_as_a_guess(file, line, shape):
    text = SHAPES[shape](line)
    read, code_page = read_text(file(text.encode("cp1252")))
    assert (read, code_page.name) == (text, "cp1252")
    assert next(letter for letter in line if not letter.isascii()) in code_page.sample


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize(("encoding", "line"), OTHERS)
def test_a_code_page_is_right_or_refused_until_it_is_set(file, encoding, line, shape):
    text = SHAPES[shape](line)
    content = text.encode(encoding)
    try:
        read, code_page = read_text(file(content))
    except InputError:
        assert not refusal(file(content)).isascii()
    else:
        assert read == text
        assert not code_page.sample.isascii()
    assert read_text(file(content, encoding)) == (text, None)


def test_a_few_foreign_words_among_english_are_never_read_unannounced(file):
    line = "The sign on the door said закрыто, so the courier left."
    assert refusal(file(SHAPES["dense"](line).encode("cp1251"))) == "Read as cp1251: закрыто"
    # So few look like Windows-1252 to chardet, and only the sample shows the mistake.
    _, code_page = read_text(file(SHAPES["sparse"](line).encode("cp1251")))
    assert "закрыто".encode("cp1251").decode(code_page.name) in code_page.sample


def test_a_table_carries_the_guess_with_the_words_that_it_affects(file):
    table = read_table(file("input,output\nWhere?,The café opens at nine.\n".encode("cp1252")))
    assert table.code_page == CodePage("cp1252", "café")


def test_a_charset_that_an_item_declares_is_not_the_file_s(file):
    content = f'<meta charset="windows-1251">{WESTERN[0]}'.encode("cp1252")
    assert "cp1251" in refusal(file(content))


@pytest.mark.parametrize("damage", [b"\xc3", b"\xe2\x80", b"\x92"])
@pytest.mark.parametrize(("lines_before", "lines_after"), [(100, 0), (100, 100), (1, 2), (0, 3)])
def test_damaged_utf8_is_refused_with_the_damage_shown(file, damage, lines_before, lines_after):
    line = f"{WESTERN[0]}\n".encode()
    content = line * lines_before + b"cut" + damage + line * lines_after
    assert f"\\x{damage[0]:x}" in refusal(file(content))


@pytest.mark.parametrize("setting", [None, "cp1251", "utf-16"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32"])
@pytest.mark.parametrize(
    "text",
    ["", PLAIN, "\x1b[1m\0\x01\x02", "\x07😊\r\n" * 200, PLAIN * 8000 + "é", "<meta charset=gbk>"],
    ids=["empty", "ascii", "controls", "emoji", "late", "markup"],
)
def test_unicode_is_read_as_unicode_whatever_the_setting(file, text, encoding, setting):
    assert read_text(file(text.encode(encoding), setting)) == (text, None)


def test_a_character_is_whole_wherever_it_falls(file):
    for offset in range(300):
        text = "a" * offset + "😊" + PLAIN * 3
        for encoding in ("utf-8", "utf-16-be"):
            assert read_text(file(f"\ufeff{text}".encode(encoding))).text == text
        assert read_text(file(text.encode())).text == text


@pytest.mark.parametrize("setting", ["utf-8", "ascii", "cp1252"])
def test_bytes_that_the_setting_cannot_decode_are_refused(file, setting):
    assert refusal(file(b"Tea for \x81 two", setting)) == r"Tea for \x81 two"
