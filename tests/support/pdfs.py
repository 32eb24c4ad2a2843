"""Builds small PDF files. A page is a list of drawing commands from `text`, `column` and PICTURE."""

import textwrap
import zlib

PICTURE = b"q 500 0 0 700 50 50 cm BI /W 2 /H 2 /BPC 8 /CS /G ID \x00\x80\x80\xff EI Q"
LOCKED = b"/Encrypt << /Filter /Standard /V 1 /R 2 /P -4 /O <%s> /U <%s> >> /ID [<01> <01>]" % (b"ab" * 32, b"cd" * 32)
_FONTS = (
    b"/prose << /Type /Font /Subtype /Type1 /BaseFont /Helvetica /Encoding /WinAnsiEncoding >> "
    b"/code << /Type /Font /Subtype /Type1 /BaseFont /Courier /Encoding /WinAnsiEncoding >> "
    b"/han << /Type /Font /Subtype /Type0 /BaseFont /STSong-Light /Encoding /UniGB-UCS2-H /DescendantFonts [<< "
    b"/Type /Font /Subtype /CIDFontType0 /BaseFont /STSong-Light /DW 1000 "
    b"/CIDSystemInfo << /Registry (Adobe) /Ordering (GB1) /Supplement 2 >> >>] >> "
    b"/rare << /Type /Font /Subtype /Type1 /BaseFont /Helvetica /ToUnicode 3 0 R >>"
)
# In the font `rare`, "#" stands for a character beyond 16 bits, and "%" for the ligature fi.
_RARE = b"1 begincodespacerange <00> <FF> endcodespacerange 2 beginbfchar <23> <D835DC65> <25> <FB01> endbfchar"


def text(words, x, y, font="prose", size=10):
    encoded = words.encode("utf-16-be" if font == "han" else "cp1252")
    return f"BT /{font} {size} Tf {x} {y} Td <{encoded.hex()}> Tj ET".encode()


def column(lines, x=60, y=740, font="prose"):
    """An empty line leaves a gap."""
    return [text(line, x, y - 12 * row, font) for row, line in enumerate(lines) if line]


def wrapped(paragraphs, width):
    """The lines of the paragraphs, with an empty one after each."""
    return [line for each in paragraphs for line in [*textwrap.wrap(each, width, break_on_hyphens=False), ""]]


def pdf(pages, trailer=b""):
    kids = b" ".join(b"%d 0 R" % (4 + 2 * number) for number in range(len(pages)))
    objects = [b"<< /Type /Catalog /Pages 2 0 R >>", b"<< /Type /Pages /Kids [%s] /Count %d >>" % (kids, len(pages))]
    objects.append(_stream(_RARE))
    for commands in pages:
        page = (
            b"<< /Type /Page /Parent 2 0 R /MediaBox [0 0 595 842] /Resources << /Font << %s >> >> /Contents %d 0 R >>"
        )
        objects += [page % (_FONTS, len(objects) + 2), _stream(b"\n".join(commands))]
    body, table = b"%PDF-1.4\n", b"0000000000 65535 f \n"
    for number, content in enumerate(objects, 1):
        table += b"%010d 00000 n \n" % len(body)
        body += b"%d 0 obj\n%s\nendobj\n" % (number, content)
    size = len(objects) + 1
    end = b"trailer\n<< /Size %d /Root 1 0 R %s >>\nstartxref\n%d\n%%%%EOF\n" % (size, trailer, len(body))
    return body + b"xref\n0 %d\n" % size + table + end


def _stream(content):
    packed = zlib.compress(content)
    return b"<< /Length %d /Filter /FlateDecode >>\nstream\n%s\nendstream" % (len(packed), packed)
