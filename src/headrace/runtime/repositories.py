"""A job's `git_source`, checked out for one attempt from a clone that the home keeps."""

import hashlib
import os
import shutil
import subprocess
from pathlib import Path

from headrace.model.json import Json
from headrace.model.locks import held
from headrace.runtime.context import NotCheckedOutError, TaskContext

_ROUTE = "/headrace/v1/used-commit"


def checked_out(context: TaskContext) -> Path:
    source = context.launch.git_source
    folder = context.scratch / "repository"
    if folder.exists():
        return folder
    clone = context.paths.home.repositories / hashlib.sha256(source["git_url"].encode()).hexdigest()[:20]
    clone.mkdir(parents=True, exist_ok=True)
    with held(clone.with_suffix(".lock")):
        _git(clone, "init", "--bare")
        commit = context.endpoint.call("GET", _ROUTE).get("commit")
        # Tasks on other hosts may ask at the same time. The first answer counts.
        commit = commit or context.endpoint.call("PUT", _ROUTE, body={"commit": _resolve(clone, source)})["commit"]
        if not _find(clone, commit):
            _fetch(clone, source, commit)
    staged = context.scratch / "cloning"
    shutil.rmtree(staged, ignore_errors=True)
    _git(context.scratch, "clone", "--shared", "--no-checkout", str(clone), staged.name)
    if patterns := source.get("sparse_checkout", {}).get("patterns"):
        _git(staged, "sparse-checkout", "set", "--cone", "--", *patterns)
    _git(staged, "checkout", "--detach", commit)
    return staged.rename(folder)


def _resolve(clone: Path, source: Json) -> str:
    if wanted := source.get("git_commit"):
        # A server need not give a commit by its hash, and none does by a short one.
        if not _find(clone, wanted):
            _fetch(clone, source, "+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*")
        if not _find(clone, wanted):
            _fetch(clone, source, wanted)
    elif source.get("git_branch") or source.get("git_tag"):
        wanted = f"refs/heads/{source['git_branch']}" if source.get("git_branch") else f"refs/tags/{source['git_tag']}"
        _fetch(clone, source, f"+{wanted}:{wanted}")
    else:
        raise NotCheckedOutError("git_source needs one of git_branch, git_tag and git_commit.")
    if commit := _find(clone, wanted):
        return commit
    raise NotCheckedOutError(f"Failed to checkout Git repository: {wanted} is not a commit.")


def _find(clone: Path, name: str) -> str:
    try:
        return _git(clone, "rev-parse", "--verify", "--end-of-options", f"{name}^{{commit}}")
    except NotCheckedOutError:
        return ""


def _fetch(clone: Path, source: Json, *references: str) -> None:
    # Collecting garbage could take objects from under a checkout that borrows them.
    _git(clone, "fetch", "--no-tags", "--no-auto-gc", "--", source["git_url"], *references)


def _git(folder: Path, *arguments: str) -> str:
    try:
        done = subprocess.run(
            ["git", *arguments],
            cwd=folder,
            env=os.environ | {"GIT_TERMINAL_PROMPT": "0"},
            capture_output=True,
            text=True,
            errors="replace",
            check=False,
        )
    except FileNotFoundError:
        raise NotCheckedOutError("A job with git_source needs git, which is not installed here.") from None
    if done.returncode:
        raise NotCheckedOutError(f"Failed to checkout Git repository: {done.stderr.strip()}")
    return done.stdout.strip()
