"""The objects below a prefix in S3. Each appears whole, so none is ever half written."""

from collections.abc import Collection

from headrace.runtime.object_stores import s3_store
from headrace.triggers.file_source import File, Source

_PAGE = 1_000


class BucketFiles(Source):
    time_step_ms = 1_000

    def __init__(self, url: str) -> None:
        self._store = s3_store(url)

    def list(self, keys: Collection[bytes] | None) -> dict[bytes, File]:
        found = {}
        for page in self._store.list(chunk_size=_PAGE):
            for each in page:
                time = round(each["last_modified"].timestamp() * 1000)
                found[each["path"].encode()] = File(f"{each['size']}:{time}:{each['e_tag']}", time)
        found.pop(b"", None)
        return found

    def is_file(self, key: bytes, file: File) -> bool:
        """Consoles make a folder as an empty object whose key ends in a slash, which the listing drops."""
        try:
            if file.version.startswith("0:"):
                self._store.head(key.decode())
        except FileNotFoundError:
            return False
        return True
