import subprocess

import pytest

from tests.support.commands import magic, notebook, result, state


class Repository:
    def __init__(self, folder):
        self.folder = folder
        folder.mkdir()
        self.git("init", "--initial-branch", "main")

    def git(self, *arguments):
        author = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
        return subprocess.check_output(["git", *author, *arguments], cwd=self.folder, text=True).strip()

    def commit(self, files):
        for name, text in files.items():
            (self.folder / name).parent.mkdir(exist_ok=True)
            (self.folder / name).write_text(text)
        self.git("add", ".")
        self.git("commit", "--message", "Change")
        return self.git("rev-parse", "HEAD")

    def source(self, **reference):
        return {"git_url": self.folder.as_uri(), "git_provider": "gitHub", **reference}


@pytest.fixture
def repository(project):
    return Repository(project.scratch / "remote")


def from_git(project, key, *after):
    return project.task(key, after, notebook_task={"notebook_path": f"notebooks/{key}"})


def used_commit(run_or_task):
    return run_or_task["git_source"]["git_snapshot"]["used_commit"]


SHOW = {"notebooks/show.py": notebook("from version import NUMBER", "dbutils.notebook.exit(NUMBER)")}


def test_a_branch_a_tag_and_a_commit_each_give_their_code(project, repository):
    first = repository.commit(SHOW | {"version.py": "NUMBER = 1"})
    second = repository.commit({"version.py": "NUMBER = 2"})
    repository.git("tag", "--annotate", "v2", "--message", "Release")
    third = repository.commit({"version.py": "NUMBER = 3"})
    cases = [({"git_commit": first[:8]}, first), ({"git_tag": "v2"}, second), ({"git_branch": "main"}, third)]
    for number, (reference, commit) in enumerate(cases, 1):
        project.define(from_git(project, "show"), git_source=repository.source(**reference))
        run = project.json("run")
        assert (result(run["tasks"][0]), used_commit(run)) == (str(number), commit)


def test_a_push_during_a_run_reaches_only_its_repair(project, repository):
    push = f"cd {repository.folder} && git merge --quiet later"
    files = {
        "version.py": "NUMBER = 1",
        "notebooks/push.py": notebook(magic(f"%sh -e\n{push}")),
        "notebooks/check.py": notebook(magic("%run ../lib/number"), "assert NUMBER == 2"),
        "lib/number.py": notebook("from version import NUMBER"),
        "query.sql": "SELECT 1",
        "script.py": "import version; print(version.NUMBER)",
    }
    before = repository.commit(files)
    repository.git("switch", "--create", "later")
    after = repository.commit({"version.py": "NUMBER = 2", "query.sql": "SELECT 2"})
    repository.git("switch", "main")
    project.define(
        from_git(project, "push"),
        from_git(project, "check", "push"),
        project.task("query", ["push"], sql_task={"warehouse_id": "any", "file": {"path": "query.sql"}}),
        project.task(
            "script",
            ["push"],
            spark_python_task={"python_file": "script.py", "source": "GIT"},
            existing_cluster_id="any",
        ),
        git_source=repository.source(git_branch="main"),
    )
    run = project.json("run", status=1)
    tasks = {task["task_key"]: task for task in run["tasks"]}
    assert {used_commit(task) for task in tasks.values()} == {before}
    assert tasks["check"]["output"]["error"] == "AssertionError"
    assert tasks["query"]["output"]["sql_output"]["file_output"]["query_text"] == "SELECT 1"
    assert tasks["script"]["output"]["logs"] == "1\n"

    repaired = project.json("repair", run["run_id"])
    assert (state(repaired), used_commit(repaired), used_commit(repaired["tasks"][0])) == ("SUCCESS", after, before)


def test_a_checkout_that_fails_gives_gits_reason(project, repository):
    repository.commit(SHOW)
    project.define(from_git(project, "show"), git_source=repository.source(git_branch="--upload-pack=nothing"))
    ending = project.run(status=1)["show"]["status"]["termination_details"]
    assert ending["code"] == "REPOSITORY_CHECKOUT_FAILED"
    assert "refs/heads/--upload-pack=nothing" in ending["message"]
