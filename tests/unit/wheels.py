"""Real wheels and index pages for the unit tests."""

import base64
import csv
import hashlib
import io
import random
import urllib.parse
import zipfile
from pathlib import Path


def record_hash(data):
    return "sha256=" + base64.urlsafe_b64encode(hashlib.sha256(data).digest()).rstrip(b"=").decode()


def wheel(
    folder, name, version, *, tag="py3-none-any", commit=None, requires=(), files=None, ballast=0
):
    """Write a wheel and return its path. `ballast` adds that many bytes that do not compress."""
    info = f"{name}-{version}.dist-info"
    members = {f"{name}/__init__.py": ""} if files is None else dict(files)
    if commit:
        members[f"{name}/version.py"] = f"__all__ = ['git_version']\ngit_version = '{commit}'\n"
    if ballast:
        members[f"{name}/lib.so"] = random.Random(1).randbytes(ballast)
    fields = [
        f"Name: {name}",
        f"Version: {version}",
        *(f"Requires-Dist: {one}" for one in requires),
    ]
    members[f"{info}/METADATA"] = "\n".join(
        ["Metadata-Version: 2.1", *fields, "", "Requires-Dist: prose"]
    )
    members[f"{info}/WHEEL"] = f"Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: {tag}\n"
    members = {
        path: data.encode() if isinstance(data, str) else data for path, data in members.items()
    }
    record = io.StringIO()
    csv.writer(record).writerows(
        [path, record_hash(data), len(data)] for path, data in members.items()
    )
    members[f"{info}/RECORD"] = f"{record.getvalue()}{info}/RECORD,,\n".encode()
    path = Path(folder, f"{name}-{version}-{tag}.whl")
    path.parent.mkdir(parents=True, exist_ok=True)
    with zipfile.ZipFile(path, "w") as archive:
        for member, data in members.items():
            archive.writestr(zipfile.ZipInfo(member), data, zipfile.ZIP_DEFLATED, 1)
    return path


def page(folder, *, hashes=False, metadata=False):
    """Write the folder's index.html."""
    links = []
    for path in sorted(Path(folder).glob("*.whl")):
        fragment = f"#sha256={hashlib.sha256(path.read_bytes()).hexdigest()}" if hashes else ""
        extra = ""
        if metadata:
            with zipfile.ZipFile(path) as archive:
                text = archive.read(
                    next(name for name in archive.namelist() if name.endswith("/METADATA"))
                )
            Path(f"{path}.metadata").write_bytes(text)
            extra = f' data-core-metadata="sha256={hashlib.sha256(text).hexdigest()}"'
        links.append(
            f'<a href="{urllib.parse.quote(path.name)}{fragment}"{extra}>{path.name}</a><br>'
        )
    Path(folder, "index.html").write_text("\n".join(links))


def check_record(path):
    """Assert that RECORD names every member once, with its hash and size."""
    with zipfile.ZipFile(path) as archive:
        record = next(name for name in archive.namelist() if name.endswith("/RECORD"))
        rows = list(csv.reader(archive.read(record).decode().splitlines()))
        assert sorted(row[0] for row in rows) == sorted(archive.namelist())
        for name, digest, size in rows:
            data = archive.read(name)
            assert name == record or (digest, int(size)) == (record_hash(data), len(data)), name
