"""Small files in publishers' formats, and a loopback server to stand in for their sites."""

import contextlib
import http.server
import io
import re
import tarfile
import threading
from urllib.parse import unquote, urlsplit
from xml.sax.saxutils import escape

WORDNET = {
    "data.noun": "  1 The licence comes first.\n"
    "00000100 06 n 02 kettle 0 tea_kettle 0 001 @ 00000200 n 0000 | a pot for boiling; "
    'often of metal; "the kettle sang"; "two kettles boiled"  \n',
    "data.adj": '00000300 00 s 01 galore(ip) 0 000 | in plenty; "apples galore"  \n',
    "index.noun": "kettle n 1 1 @ 1 0 00000100\n",
}
WHOLE_WORDNET = WORDNET | {
    "data.noun": WORDNET["data.noun"] + "00000200 06 n 01 pot 0 000 | a vessel  \n",
    "data.verb": '00000100 30 v 01 pot 0 000 | plant in a pot; "she potted the fern"  \n',
    "data.adv": "",
    "index.sense": "kettle%1:06:00:: 00000100 1 3\npot%1:06:00:: 00000200 2 0\n"
    "pot%2:35:00:: 00000100 1 0\ntea_kettle%1:06:00:: 00000100 1 0\n",
}
DUMP_HEAD = """<mediawiki xmlns="http://www.mediawiki.org/xml/export-0.11/">
<siteinfo><namespaces><namespace key="0" /><namespace key="1">Talk</namespace>
<namespace key="6" case="first-letter">Datei</namespace></namespaces></siteinfo>
"""


def wordnet_archive(files=WORDNET):
    content = io.BytesIO()
    with tarfile.open(fileobj=content, mode="w:gz") as archive:
        for name, text in files.items():
            member = tarfile.TarInfo(f"dict/{name}")
            member.size = len(text)
            archive.addfile(member, io.BytesIO(text.encode()))
    return content.getvalue()


def page(title, *revisions, extra="<ns>0</ns>"):
    texts = "".join(f"<revision><text>{escape(text)}</text></revision>" for text in revisions)
    return f"<page><title>{escape(title)}</title>{extra}{texts}</page>\n"


def dump(*pages):
    return f"{DUMP_HEAD}{''.join(pages)}</mediawiki>\n"


@contextlib.contextmanager
def serving(site, headers=lambda path: {}):
    """Serve a dictionary of paths and bytes; gives its `url` and the paths `asked` for."""

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            path = unquote(urlsplit(self.path).path)
            server.asked.append(path)
            path += "?recursive" * ("recursive=true" in self.path.lower())
            content, status = site.get(path, b""), 200 if path in site else 404
            if wanted := re.fullmatch(r"bytes=(\d+)-(\d+)", self.headers.get("Range", "")):
                content, status = content[int(wanted[1]) : int(wanted[2]) + 1], 206
            self.send_response(status)
            self.send_header("Content-Length", len(content) + server.missing_bytes)
            for name, value in headers(path).items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(content if self.command != "HEAD" else b"")

        do_HEAD = do_GET  # noqa: N815

        def do_POST(self):
            self.rfile.read(int(self.headers["Content-Length"]))
            self.do_GET()

        def log_message(self, *arguments):
            pass

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.url, server.asked, server.missing_bytes = (
            f"http://127.0.0.1:{server.server_port}",
            [],
            0,
        )
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
