"""XML, which its root says how to read."""

from stylo_spark.corpus.formats import jats, tei, webpage
from stylo_spark.corpus.formats.markup import local_name, parse_xml, words_in
from stylo_spark.corpus.records import Extracted, Unreadable
from stylo_spark.settings import Input


def read(data: bytes, settings: Input) -> Extracted:
    """Extracts the prose of XHTML, TEI or JATS, and refuses other XML."""
    root = parse_xml(data)
    if local_name(root) == "html":
        return webpage.read(data, settings)
    for dialect in (tei, jats):
        if dialect.fits(root):
            words = words_in(root)
            return Extracted(dialect.prose_of(root), None, words)
    raise Unreadable("unsupported", f"XML with <{local_name(root)}>, not TEI or JATS; save it as plain text")
