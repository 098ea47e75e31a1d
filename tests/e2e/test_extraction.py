"""Getting the text out of each kind of document."""

import base64
import contextlib
import random
import socket
from datetime import date
from pathlib import Path

import pytest
from harness import documents, wait_until
from harness.confab_routes import Chat
from harness.serving import Serving

POLICY = "# Returns\n\nA café_owner pays $5 * 2.\n\n## Prices\n\n| Item | Price |\n|-|-|\n| Kettle | 24 |\n"
STOCK = {
    "Stock & prices": [["Item", "Price", "Since"], ["Crème, fresh", 24.1, date(2024, 3, 1)], [], [None, 12345678901]],
    "Empty": [],
    "Notes": [["Closed on Sundays"]],
}
ADDRESSES = "name;city;fee\nJosé;Zürich;£4\nMüller;Köln;“€5”\n"


@pytest.fixture
def send(make_bot, server, tmp_path):
    """Sends a file. Gives the text that the model gets, and what the user is told of the file."""
    bot = make_bot(store="memory")

    def send_file(name, content, **options):
        (tmp_path / name).write_bytes(content)
        outcome = bot.ask("My own words", "--file", tmp_path / name, **options)
        assert outcome["status"] == "completed" and "My own words" in server.last.text
        return server.last.text, str(outcome.get("unseen") or "")

    return send_file


def with_program(folder, name, script):
    """The environment in which a shell script stands for that program."""
    (folder / name).write_text(f"#!/bin/sh\n{script}\n")
    (folder / name).chmod(0o755)
    return {"PATH": f"{folder}:/usr/bin:/bin"}


def test_a_pdf_has_the_numbers_of_its_pages_and_the_rows_of_its_tables(send):
    table = "\n".join(f"{item}{' ' * 40}{price}" for item, price in [("Rent", 900), ("Heat", 125), ("Dues", 310)])
    text, fault = send("lease.pdf", documents.pdf(["The café’s lease.", "", table]))

    assert "[page 1]\nThe café’s lease.\n\n[page 3]\nRent 900\nHeat 125\nDues 310" in squeezed(text) and not fault


def squeezed(text):
    return " ".join(filter(None, text.split(" ")))


def test_prose_in_columns_is_read_column_by_column(send):
    left, right = "the boats lie on their sides at low tide", "children gather shells along the wall"
    text, _ = send("paper.pdf", documents.pdf_in_columns("\n".join([left] * 12), "\n".join([right] * 12)))

    assert text.rindex(left) < text.index(right)


@pytest.mark.parametrize("kind", ["docx", "odt", "rtf", "epub"])
def test_a_text_document_keeps_its_headings_and_tables_whatever_its_name(send, kind):
    text, fault = send("policy", getattr(documents, kind)(POLICY))

    assert "# Returns\n\nA café_owner pays $5 * 2.\n\n## Prices\n\n| Item | Price |\n| Kettle | 24 |" in text
    assert not fault


def test_words_title_is_kept(send):
    file = documents.members_of(documents.docx("Terms."))
    title = b'<w:body><w:p><w:pPr><w:pStyle w:val="Title"/></w:pPr><w:r><w:t>The lease</w:t></w:r></w:p>'
    file["word/document.xml"] = file["word/document.xml"].replace(b"<w:body>", title)

    assert "The lease\n\nTerms." in send("a.docx", documents.archive(file))[0]


def test_words_text_boxes_and_headers_are_read_once_and_without_what_was_deleted(send):
    file = documents.members_of(documents.docx("Terms."))
    words = "<w:p><w:r><w:t>No ferrets.</w:t></w:r><w:del><w:r><w:delText>Old</w:delText></w:r></w:del></w:p>"
    box = f"<w:pict><w:txbxContent>{words}</w:txbxContent></w:pict>"
    both = f'<c:AlternateContent xmlns:c="c"><c:Choice>{box}</c:Choice><c:Fallback>{box}</c:Fallback>'
    anchor = f"<w:body><w:p><w:r>{both}</c:AlternateContent></w:r></w:p>"
    file["word/document.xml"] = file["word/document.xml"].replace(b"<w:body>", anchor.encode())
    for part, line in [("header1", "Finch Lettings"), ("header2", "Finch Lettings"), ("footer1", "2")]:
        file[f"word/{part}.xml"] = f"<hdr><p><r><t>{line}</t></r></p></hdr>"

    text, _ = send("a.docx", documents.archive(file))

    assert "Terms.\n\n# Text boxes\n\nNo ferrets.\n\n# Headers and footers\n\nFinch Lettings\n[End" in text


def test_old_word_and_rtf_in_another_code_page(send):
    assert "Договор аренды" in send("old", documents.doc("Договор аренды"))[0]
    assert "La définition" in send("old", documents.doc("La définition", "cp1252"))[0]
    assert "Да" in send("a.rtf", rb"{\rtf1\ansi\ansicpg1251 \'c4\'e0\par}")[0]


def test_a_web_page_gives_its_words_with_merged_cells_in_line(send):
    page = """<html><head><title>Shop</title><style>p {color: red}</style><script>track()</script></head><body>
        <h1>Fees</h1><p>It’s £5 at the café. <img alt="A map" src="data:image/png;base64,AAAA"></p><table>
        <tr><td rowspan="2">Post</td><td><p>Small</p><ul><li>3</li></ul></td></tr><tr><td>Large</td></tr></table>"""
    text, _ = send("fees.html", page.encode("cp1252"))

    assert "Shop\n\n# Fees\n\nIt’s £5 at the café. A map\n\n| Post | Small 3 |\n| | Large |" in squeezed(text)
    assert "track()" not in text and "color" not in text and "AAAA" not in text


@pytest.mark.parametrize("kind", ["xlsx", "xls", "ods"])
def test_every_sheet_has_its_name_and_dates_are_dates(send, kind):
    text, fault = send("stock", getattr(documents, kind)(STOCK))

    rows = 'Item,Price,Since\n"Crème, fresh",24.1,2024-03-01\n\n,12345678901\n'
    assert f"[sheet Stock & prices]\n{rows}[sheet Notes]\nClosed on Sundays\n" in text and not fault


def test_a_formula_gives_its_result_or_else_itself_and_a_long_sheet_is_whole(send):
    rows = [[number, f"=A{number}*2={number * 2}" if number % 2 else "even"] for number in range(1, 300)]
    text, _ = send("sums.xlsx", documents.xlsx({"Sums": [*rows, ["=SUM(A1:A299)"]]}))

    expected = "".join(f"{number},{number * 2 if number % 2 else 'even'}\n" for number in range(1, 300))
    assert f"[sheet Sums]\n{expected}=SUM(A1:A299)\n" in text


@pytest.mark.parametrize(
    ("words", "encoding"),
    [("Договор аренды на год", "cp1251"), ("賃貸借契約は一年間です。" * 9, "cp932"), ("It’s £5", "cp1252")],
)
def test_text_in_an_old_code_page_is_read_even_after_much_ascii(send, words, encoding):
    assert words in send("old.txt", ("plain\n" * 6000 + words).encode(encoding))[0]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "cp1252"])
def test_text_as_windows_saves_it_reads_like_clean_text_and_needs_no_program(send, encoding):
    saved = ("\ufeff" if encoding == "utf-16-be" else "") + ADDRESSES.replace("\n", "\r\n")
    text, fault = send("people.csv", saved.encode(encoding), env={"PATH": "/nonexistent"})

    assert ADDRESSES in text and "\ufeff" not in text and not fault


def docx_bomb():
    return documents.zip_bomb(documents.docx("a"), "word/document.xml", b"</w:body>", b" ", 600)


def xlsx_of_endless_text():
    row = b'<row><c t="inlineStr"><is><t>%s</t></is></c></row>' % (b"word " * 6000)
    return documents.zip_bomb(documents.xlsx({"A": []}), "xl/worksheets/sheet1.xml", b"</sheetData>", row, 40)


FAULTS = {
    "scan.pdf": (documents.scan_pdf, "may be a scan"),
    "locked.pdf": (documents.locked_pdf, "password"),
    "locked.docx": (documents.locked_docx, "password"),
    "cut.pdf": (lambda: documents.pdf(["a"])[:60], "damaged"),
    "cut.docx": (lambda: documents.docx("a")[:3000], "damaged"),
    "cut.xlsx": (lambda: documents.xlsx(STOCK)[:900], "damaged"),
    "junk.doc": (lambda: random.Random(1).randbytes(5000), "damaged"),
    "bomb.pdf": (documents.pdf_bomb, "unpacks to too much"),
    "bomb.docx": (docx_bomb, "unpacks to too much"),
    "endless.xlsx": (xlsx_of_endless_text, "32 MiB"),
    "empty.txt": (bytes, "empty"),
    "blank.txt": (lambda: b" \r\n\r\n", "no text"),
    "junk.txt": (lambda: random.Random(1).randbytes(5000), "type of file"),
    "photo.heic": (lambda: b"\0\0\0\x18ftypheic" + bytes(50), "JPEG"),
    "film.mp4": (lambda: b"\0\0\0\x18ftypisom" + bytes(50), "video"),
    "all.zip": (lambda: documents.archive({"a.txt": "a"}), "unpack it"),
}


@pytest.mark.parametrize("name", FAULTS)
def test_a_file_that_cannot_be_read_gets_a_plain_message_and_the_words_are_kept(send, name):
    make, words = FAULTS[name]
    _, fault = send(name, make())

    assert name in fault and words in fault


def test_a_missing_program_is_named_to_the_user_and_by_doctor(send, make_bot, server):
    nothing = {"PATH": "/nonexistent"}
    assert "install the package poppler-utils" in send("a.pdf", documents.pdf(["a"]), env=nothing)[1]

    lines = make_bot().run("doctor", "--json", env=nothing).lines
    found = [(line["status"], line["text"].split()[-1]) for line in lines if line["subject"] == "documents"]
    assert found == [("warning", "poppler-utils"), ("warning", "pandoc"), ("warning", "catdoc")]


def test_a_document_makes_no_program_read_a_file_or_fetch_a_url(send, tmp_path):
    secret = tmp_path / "secret.html"
    secret.write_text("<p>hush-hush</p>")
    with socket.create_server(("127.0.0.1", 0)) as listener:
        targets = [secret, secret.as_uri(), f"http://127.0.0.1:{listener.getsockname()[1]}/"]
        page = "<p>Open</p>" + "".join(f'<iframe src="{target}"></iframe><img src="{target}">' for target in targets)
        text, _ = send("page.html", page.encode())
        assert "Open" in text and "hush-hush" not in text

        for target in targets:
            book = documents.members_of(documents.ods({"A": [["MARK"]]}))
            doctype = f'<!DOCTYPE a [<!ENTITY e SYSTEM "{target}">]>'.encode()
            book["content.xml"] = doctype + book["content.xml"].replace(b"MARK", b"&e;")
            assert "hush-hush" not in send("book.ods", documents.archive(book))[0]
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()


def test_a_program_sees_no_key_and_a_kill_leaves_neither_it_nor_the_file(make_bot, confab, tmp_path):
    (tmp_path / "a.pdf").write_bytes(documents.pdf(["a"]))
    env = with_program(tmp_path, "pdftotext", "exec sleep 600") | {"OPENAI_API_KEY": "sk-hush"}
    process = make_bot(store="memory").start("ask", "--file", tmp_path / "a.pdf", "Read", env=env)
    (child,) = wait_until(lambda: sleepers(process.pid), "the program")
    assert b"sk-hush" not in (child / "environ").read_bytes()

    process.kill()

    wait_until(lambda: not sleepers_among([child]), "the program's end")
    assert not list(Path(confab.env["TMPDIR"]).iterdir())


def sleepers_among(processes, parent=None):
    found = []
    for process in processes:
        with contextlib.suppress(OSError):
            _, name, state, its_parent, *_ = (process / "stat").read_text().split()
            if name == "(sleep)" and state != "Z" and parent in (None, int(its_parent)):
                found.append(process)
    return found


def sleepers(parent):
    return sleepers_among([entry for entry in Path("/proc").iterdir() if entry.name.isdigit()], parent)


def test_few_programs_run_at_once_and_slow_ones_do_not_hold_up_a_small_file(make_bot, server, tmp_path):
    env = with_program(tmp_path, "pdftotext", 'grep -q SLOW /proc/self/fd/3 && exec sleep 600; printf "Quick\\f"')
    serving = Serving(make_bot(), env=env)

    def attached(content):
        return [{"name": "a.pdf", "data": base64.b64encode(content.encode()).decode()}]

    with contextlib.ExitStack() as stack:
        for number in range(5):
            body = {"text": "Read", "files": attached(f"%PDF- SLOW {number}")}
            stack.callback(serving.client().send("POST", f"{Chat(None, str(number)).path}/messages", body).close)
        wait_until(lambda: len(sleepers(serving.process.pid)) >= 2, "the slow programs")

        Chat(serving.client("bo")).say("Read", files=attached("%PDF-"))

        assert "Quick" in server.last.text
        assert 2 <= len(sleepers(serving.process.pid)) <= 4
        serving.process.kill()
