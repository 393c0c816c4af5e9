"""Building artifacts, and the local libraries of jobs."""

import os
from importlib.metadata import distributions
from zipfile import ZipFile

import pytest

from headrace.bundle.building import built
from headrace.bundle.diagnostics import BundleError
from tests.bundle.folder import FILES, HOME, job
from tests.support.wheels import wheel

INTERNAL = f"{HOME}/.bundle/shop/default/artifacts/.internal/"
COPIES = "artifacts: {w: {type: whl, build: 'mkdir -p dist; cp made/* dist'}}"


def uses(*dependencies, libraries=()):
    return job(f"""
        environments: [{{environment_key: e, spec: {{dependencies: {list(dependencies)}}}}}]
        tasks: [{{task_key: a, notebook_task: {{notebook_path: /n}}, libraries: {list(libraries)}}}]
    """)


def build(folder, *blocks, **options):
    """The job's settings, and the names of the libraries to upload."""
    bundle = folder.load(*blocks, **options)
    with built(bundle):
        return bundle.jobs({"nightly": 1}).get("nightly"), sorted(bundle.libraries)


def dependencies(settings):
    found = settings["environments"][0]["spec"]["dependencies"]
    return [each.rpartition("/")[2] if each.startswith(INTERNAL) else each for each in found]


def test_globs_are_expanded_and_rewritten(folder):
    wheel(folder.root / "made", "one")
    wheel(folder.root / "made", "two")
    folder.write("../outside/a.jar", "jar")
    folder.write("project/pyproject.toml")
    folder.write(
        "resources/job.yml",
        uses("pandas", "../dist/*.whl[x]", "../project", libraries=[{"jar": "../../outside/*.jar"}, {"whl": "/v.whl"}]),
    )
    settings, names = build(folder, COPIES, "include: [resources/*.yml]")
    wheels = ["one-1.0-py3-none-any.whl", "two-1.0-py3-none-any.whl"]
    assert names == ["a.jar", *wheels]
    assert dependencies(settings) == ["pandas", *(f"{name}[x]" for name in wheels), f"{FILES}/project"]
    jar, remote = settings["tasks"][0]["libraries"]
    assert jar["jar"].startswith(INTERNAL)
    assert remote == {"whl": "/v.whl"}


def test_hooks_and_builds_run_in_order_and_loading_builds_nothing(folder, capfd):
    hooks = ("preinit", "postinit", "prebuild", "postbuild", "predeploy", "postdeploy")
    folder.write("sub/file")
    bundle = folder.load(
        f"experimental: {{scripts: { {hook: f'echo {hook} | tee -a log' for hook in hooks} }}}",
        "artifacts: {b: {build: echo b >> ../log, path: sub}, a: {build: echo a >> log, executable: sh}}",
    )
    log = folder.root / "log"
    assert log.read_text().split() == ["preinit", "postinit"]
    with built(bundle):
        assert log.read_text().split()[2:] == ["prebuild", "a", "b", "postbuild", "predeploy"]
    printed = capfd.readouterr()
    assert printed.out == ""
    assert printed.err.endswith("\npostdeploy\n")


def test_preinit_can_write_an_included_file(folder):
    folder.write("template", job("name: generated"))
    settings = folder.settings("include: [job.yml]", "experimental: {scripts: {preinit: cp template job.yml}}")
    assert settings["name"] == "generated"


def test_code_can_be_forbidden(folder):
    environ = {"DATABRICKS_BUNDLE_RESTRICTED_CODE_EXECUTION": "1"}
    folder.refuses("experimental: {scripts: {preinit: touch ran}}  # error: cannot run", environ=environ)
    assert not (folder.root / "ran").exists()


def test_python_and_uv_need_not_be_on_the_path(folder):
    command = "uv --version > uv.txt; python -c 'import headrace'"
    build(folder, f'artifacts: {{a: {{build: "{command}", executable: /bin/sh}}}}', environ={"PATH": "/absent"})
    assert (folder.root / "uv.txt").read_text().startswith("uv ")


def test_the_wheel_just_built_wins_over_a_higher_one(folder, capsys):
    wheel(folder.root / "made", "shop", "1.0")
    wheel(folder.root / "dist", "shop", "2.0")
    settings, names = build(folder, COPIES, uses("./dist/*.whl"))
    assert dependencies(settings) == names == ["shop-1.0-py3-none-any.whl"]
    assert "warning" not in capsys.readouterr().err


@pytest.mark.parametrize(("stale", "pattern"), [("old_name", "./dist/*.whl"), ("shop", "./dist/shop-0.9-*.whl")])
def test_a_wheel_older_than_the_build_is_named(folder, capsys, stale, pattern):
    wheel(folder.root / "made", "shop", "1.0")
    wheel(folder.root / "dist", stale, "0.9")
    build(folder, COPIES, uses(pattern))
    assert f"warning: {stale}-0.9-py3-none-any.whl is used, but is older than this build" in capsys.readouterr().err


def test_without_a_build_the_highest_version_is_taken(folder, capsys):
    for version in ("1.9", "1.10", "1.10rc1"):
        wheel(folder.root / "dist", "shop", version)
    assert build(folder, uses("./dist/*.whl"))[1] == ["shop-1.10-py3-none-any.whl"]
    assert "Several versions match" in capsys.readouterr().err


@pytest.mark.parametrize(
    "setting",
    ["artifacts: {w: {dynamic_version: true, %s}}", "presets: {artifacts_dynamic_version: true}\nartifacts: {w: {%s}}"],
)
def test_a_dynamic_version_follows_the_content(folder, tmp_path, setting):
    versions = []
    for number, code in enumerate(("A = 1", "A = 1", "A = 2")):
        wheel(folder.root / "dist", "shop", "1.0+old", code)
        bundle = folder.load(setting % "type: whl, files: [{source: dist/*.whl}]", uses("./dist/*.whl"))
        with built(bundle):
            ((name, file),) = bundle.libraries.items()
            ZipFile(file).extractall(tmp_path / str(number))
        (installed,) = distributions(path=[str(tmp_path / str(number))])
        assert dependencies(bundle.jobs({"nightly": 1})["nightly"]) == [name]
        assert name == f"shop-{installed.version}-py3-none-any.whl"
        assert f"shop-{installed.version}.dist-info/METADATA" in map(str, installed.files)
        versions.append(installed.version)
    assert versions[0] == versions[1] != versions[2]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("artifacts: {a: {build: 'echo one; echo two >&2; false; true'}}", "'a' failed with exit status 1.\none\ntwo"),
        ("artifacts: {a: {build: 'true', path: absent}}", "cannot start"),
        ("artifacts: {a: {type: whl, build: 'true'}}", r"'dist/\*.whl' matches no file"),
        ("artifacts: {a: {files: [{source: '?/a.jar'}]}}", "need different names"),
        ("artifacts: {a: {type: whl, dynamic_version: true, files: [{source: x/*.whl}]}}", "cannot be read"),
        ("experimental: {scripts: {prebuild: exit 3}}", "prebuild script failed with exit status 3"),
    ],
)
def test_a_build_that_fails(folder, text, message):
    for name in ("x/a.jar", "y/a.jar", "x/a-1-py3-none-any.whl"):
        folder.write(name, "no archive")
    with pytest.raises(BundleError, match=f"^databricks.yml:2:.*{message}"):
        build(folder, text)


def test_an_artifact_needs_something_to_build(folder):
    folder.refuses("artifacts: {a: {type: jar}}  # error: needs 'build', 'files'")


@pytest.mark.skipif(not os.environ.get("HEADRACE_TEST_INDEX"), reason="HEADRACE_TEST_INDEX is not set")
def test_a_setup_script_implies_a_wheel(folder):
    folder.write("setup.py", "from setuptools import setup\nsetup(name='shop', version='3', py_modules=[])")
    assert build(folder, uses("pandas"), environ=dict(os.environ))[1] == []
    assert build(folder, uses("./dist/*.whl"), environ=dict(os.environ))[1] == ["shop-3-py3-none-any.whl"]
