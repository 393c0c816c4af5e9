"""Real wheels, made without a build tool or an index."""

from textwrap import dedent
from zipfile import ZipFile


def wheel(folder, name, version="1.0", code="", *, requires=(), entry_points=None):
    """The package has `code`, and its version as `VERSION`."""
    folder.mkdir(parents=True, exist_ok=True)
    info = f"{name}-{version}.dist-info"
    needs = "".join(f"Requires-Dist: {each}\n" for each in requires)
    points = "".join(f"{key} = {target}\n" for key, target in (entry_points or {}).items())
    files = {
        f"{name}/__init__.py": f"VERSION = {version!r}\n{dedent(code)}",
        f"{info}/METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n{needs}",
        f"{info}/WHEEL": "Wheel-Version: 1.0\nGenerator: test\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        f"{info}/entry_points.txt": f"[console_scripts]\n{points}",
    }
    files[f"{info}/RECORD"] = "".join(f"{path},,\n" for path in (*files, f"{info}/RECORD"))
    path = folder / f"{name}-{version}-py3-none-any.whl"
    with ZipFile(path, "w") as archive:
        for member, text in files.items():
            archive.writestr(member, text)
    return path
