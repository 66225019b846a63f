"""What a file's name says about it."""

import re
from enum import Enum


class Kind(Enum):
    """Each with its extensions. A kind of document is read by the module of its name in formats/."""

    plain = "txt"
    docx = "docx docm dotx"
    epub = "epub"
    latex = "tex latex ltx"
    mail = "eml"
    markdown = "md markdown mdown mkd rmd qmd"
    odt = "odt ott fodt"
    outlook = ""  # Known by its content, since plain mail is also named .msg.
    pdf = "pdf"
    rtf = "rtf"
    subtitles = "srt vtt"
    webpage = "html htm xhtml"
    xml = "xml tei nxml jats"

    mbox = "mbox mbx"
    parquet = "parquet parq pq"
    jsonl = "jsonl ndjson jsonlines json"
    csv = "csv tsv"
    xlsx = "xlsx xlsm"
    tar = "tar tgz tbz tbz2 txz"
    zip = "zip"

    other_document = "pages wpd mobi azw azw3 djvu fb2 ppt pptx odp mht mhtml ipynb pst ost emlx"
    spreadsheet = "xls xlsb ods numbers"
    other_archive = "bz2 xz zst lz4 7z rar"
    web_archive = "warc wacz wet"
    chat_page = " "  # Known by its content.
    not_prose = (
        "png jpg jpeg gif bmp tif tiff webp heic jp2 svg eps ico psd mp3 wav flac ogg m4a mp4 mov avi mkv "
        "exe dll pyc pkl npy npz sqlite ttf otf woff woff2 css js py toml yaml yml bib bbl bst sty cls aux "
        "lnk msf"
    )


ROWS = frozenset({Kind.parquet, Kind.jsonl, Kind.csv, Kind.xlsx})
ARCHIVES = frozenset({Kind.zip, Kind.tar})
MAY_BE_MBOX = frozenset({Kind.mbox, Kind.mail, Kind.plain})

ADVICE = {
    Kind.other_document: "this format is not read; save it as DOCX, EPUB or plain text",
    Kind.spreadsheet: "this kind of spreadsheet is not read; save it as xlsx or CSV",
    Kind.other_archive: "this archive is not opened; unpack it (only zip, tar and gzip are read, one deep)",
    Kind.web_archive: "a web archive is not read; extract its pages as HTML files, as warcio can",
    Kind.chat_page: "a chat as a web page does not keep its speakers apart; export it as JSON",
    Kind.not_prose: "an image, recording, program or other file with no prose; run OCR if it shows a page",
}

_KINDS = {suffix: kind for kind in Kind for suffix in kind.value.split()}
ROWS_PATTERN = rf"\.({'|'.join(suffix for suffix, kind in _KINDS.items() if kind in ROWS)})(\.gz)?$"

_LITTER = frozenset(
    {"thumbs.db", "desktop.ini", "icon\r", "__macosx", "__pycache__", "$recycle.bin", "@eadir"}
    | {"_success", "_temporary", "_metadata", "_common_metadata", "_spark_metadata"}
    | {"maildirfolder"}
)
_LITTER_PREFIXES = (".", "~$", "_committed_", "_started_", "dovecot-", "dovecot.index")
# A maildir keeps its folders under names such as .Sent.
_MAILDIR_FOLDER = re.compile(r"(?<![^/])\.[^/]+/(?=(?:cur|new)/[^/]+$)")


def is_gzip(name: str) -> bool:
    """Tells whether a name ends in .gz, in either case."""
    return name[-3:].lower() == ".gz"


def kind_of(name: str) -> Kind:
    """Tells a file's kind by its extension. Any that is not known is plain text."""
    if name[-8:].lower().endswith((".tar.bz2", ".tar.xz")):
        return Kind.tar
    _, dot, suffix = (name[:-3] if is_gzip(name) else name).rpartition(".")
    return _KINDS.get(suffix.lower(), Kind.plain) if dot else Kind.plain


def is_litter(path: str) -> bool:
    """Spots files that systems, editors and Spark leave. A title may begin with dots: "...And Then"."""
    return any(
        name in _LITTER
        or (name.startswith(_LITTER_PREFIXES) and not name.startswith(".."))
        or name.endswith(("~", ".crc", "_$folder$"))
        for name in _MAILDIR_FOLDER.sub("", path).lower().split("/")
    )
