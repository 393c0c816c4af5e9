"""The commands and their flags. Each imports its work when it is called, so that `--help` is quick."""

import gc
import io
import sys
from pathlib import Path
from typing import Annotated

import typer

from headrace.cli import analysis_commands, identities, notify, secrets, trigger_commands
from headrace.cli.options import (
    BundleOption,
    HomeOption,
    JsonOption,
    ParametersOption,
    RunArgument,
    SkipOption,
    SlotsOption,
    TargetOption,
    VariablesOption,
    connected,
)
from headrace.model.errors import HeadraceError

app = typer.Typer(
    help="Run Databricks Lakeflow Jobs on your own machine.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
identities.add_commands(app)
trigger_commands.add_commands(app)
analysis_commands.add_commands(app)
app.add_typer(secrets.commands, name="secrets")
app.add_typer(notify.commands, name="notify")


@app.command()
def run(
    job: Annotated[str | None, typer.Argument(help="The job's key. Not needed if the bundle has one job.")] = None,
    bundle: BundleOption = None,
    target: TargetOption = None,
    var: VariablesOption = None,
    params: ParametersOption = None,
    only: Annotated[
        list[str] | None,
        typer.Option(metavar="TASKS", help="Run only these tasks: a,b. +a adds those above a, and a+ those below."),
    ] = None,
    value: Annotated[
        list[str] | None,
        typer.Option(metavar="TASK.KEY=V", help="Stand in for a value of a task that --only leaves out."),
    ] = None,
    fail: Annotated[list[str] | None, typer.Option(metavar="TASK", help="Fail this task, and do not run it.")] = None,
    skip_unsupported: SkipOption = None,
    slots: SlotsOption = None,
    as_json: JsonOption = False,
    home: HomeOption = None,
) -> None:
    """Run a job of a bundle, and wait for its end."""
    from headrace.app.settings import load_settings
    from headrace.cli.bundles import BundleChoice
    from headrace.cli.running import run_job
    from headrace.cli.task_choice import TaskChoice

    choice = BundleChoice(bundle, target, var or [])
    settings = load_settings(home=home, slots=slots, skip_unsupported=skip_unsupported)
    tasks = TaskChoice.parse(only or [], value or [], fail or [])
    raise typer.Exit(run_job(settings, choice, job, params or [], tasks, as_json=as_json))


@app.command()
def validate(
    bundle: BundleOption = None,
    target: TargetOption = None,
    var: VariablesOption = None,
    strict: Annotated[bool, typer.Option("--strict", help="Treat warnings as errors.")] = False,
    as_json: JsonOption = False,
    home: HomeOption = None,
) -> None:
    """Check a bundle, and run nothing."""
    from headrace.app.settings import load_settings
    from headrace.cli.bundles import BundleChoice, validate_bundle

    validate_bundle(load_settings(home=home), BundleChoice(bundle, target, var or []), strict=strict, as_json=as_json)


@app.command()
def deploy(
    bundle: BundleOption = None,
    target: TargetOption = None,
    var: VariablesOption = None,
    as_json: JsonOption = False,
    home: HomeOption = None,
) -> None:
    """Put a bundle's files and jobs on the server."""
    from headrace.app.settings import load_settings
    from headrace.cli.bundles import BundleChoice
    from headrace.cli.deployments import deploy_bundle

    deploy_bundle(load_settings(home=home), BundleChoice(bundle, target, var or []), as_json=as_json)


@app.command()
def destroy(
    bundle: BundleOption = None,
    target: TargetOption = None,
    var: VariablesOption = None,
    auto_approve: Annotated[bool, typer.Option("--auto-approve", help="Do not ask first.")] = False,
    home: HomeOption = None,
) -> None:
    """Remove a deployed bundle's files and jobs. Its schemas and volumes stay."""
    from headrace.app.settings import load_settings
    from headrace.cli.bundles import BundleChoice
    from headrace.cli.deployments import destroy_bundle

    destroy_bundle(load_settings(home=home), BundleChoice(bundle, target, var or []), approved=auto_approve)


@app.command()
def repair(
    run_id: RunArgument,
    params: ParametersOption = None,
    skip_unsupported: SkipOption = None,
    slots: SlotsOption = None,
    as_json: JsonOption = False,
    home: HomeOption = None,
) -> None:
    """Reload a run's bundle, and rerun its unsuccessful tasks and all below them."""
    from headrace.app.settings import load_settings
    from headrace.cli.running import repair_job_run

    settings = load_settings(home=home, slots=slots, skip_unsupported=skip_unsupported)
    raise typer.Exit(repair_job_run(settings, run_id, params or [], as_json=as_json))


# A script may begin with a comment, and so with two dashes.
@app.command(context_settings={"ignore_unknown_options": True})
def sql(
    statement: Annotated[str, typer.Argument(help="One statement, or several with ; between them.")],
    as_json: JsonOption = False,
    home: HomeOption = None,
) -> None:
    """Run SQL on the home's catalog, and print the last result."""
    from headrace.app.settings import load_settings
    from headrace.cli.statements import run_statement

    raise typer.Exit(run_statement(load_settings(home=home), statement, as_json=as_json))


@app.command()
def cancel(run_id: RunArgument, home: HomeOption = None) -> None:
    """Cancel a run, and wait for its end."""
    from headrace.cli.running import cancel_run

    with connected(home) as connection:
        cancel_run(connection, run_id)


@app.command()
def jobs(as_json: JsonOption = False, home: HomeOption = None) -> None:
    """List jobs, newest first."""
    from headrace.cli.reading import list_jobs

    with connected(home) as connection:
        list_jobs(connection, as_json=as_json)


@app.command()
def runs(
    limit: Annotated[int, typer.Option(min=1, max=1_000_000, metavar="N", help="How many to list.")] = 20,
    job: Annotated[int | None, typer.Option(metavar="ID", help="Only the runs of this job.")] = None,
    as_json: JsonOption = False,
    home: HomeOption = None,
) -> None:
    """List runs, newest first."""
    from headrace.cli.reading import list_runs

    with connected(home) as connection:
        list_runs(connection, limit, job, as_json=as_json)


@app.command()
def show(run_id: RunArgument, as_json: JsonOption = False, home: HomeOption = None) -> None:
    """Show a run's tasks, results and errors."""
    from headrace.cli.reading import show_run

    with connected(home) as connection:
        show_run(connection, run_id, as_json=as_json)


@app.command()
def logs(
    run_id: RunArgument,
    task: Annotated[str | None, typer.Argument(help="A task's key. [default: every task]")] = None,
    follow: Annotated[bool, typer.Option("--follow", "-f", help="Keep printing until the run ends.")] = False,
    home: HomeOption = None,
) -> None:
    """Print what a run's tasks printed."""
    from headrace.cli.reading import follow_logs, print_logs

    with connected(home) as connection:
        (follow_logs if follow else print_logs)(connection, run_id, task)


@app.command()
def export(
    destination: Annotated[Path, typer.Argument(help="A folder. One from an earlier export gets what is new.")],
    job: Annotated[int | None, typer.Option(min=1, metavar="ID", help="Only the runs of this job.")] = None,
    start: Annotated[str | None, typer.Option("--from", metavar="TIME", help="Started at or after it, in UTC.")] = None,
    end: Annotated[str | None, typer.Option("--to", metavar="TIME", help="Started before it, in UTC.")] = None,
    home: HomeOption = None,
) -> None:
    """Write finished runs and their logs to a folder."""
    from headrace.cli.exporting import export_runs

    with connected(home) as connection:
        export_runs(connection, destination, job, start, end)


@app.command()
def serve(
    host: Annotated[
        str | None, typer.Option(metavar="H", help="The address to listen on. [default: 127.0.0.1]")
    ] = None,
    port: Annotated[int | None, typer.Option(metavar="N", help="The port. 0 takes a free one. [default: 8420]")] = None,
    slots: SlotsOption = None,
    database: Annotated[
        str | None, typer.Option(metavar="URL", help="Keep the state in PostgreSQL. The home remembers it.")
    ] = None,
    ray: Annotated[str | None, typer.Option(metavar="ADDRESS", help="Run tasks on the Ray head at HOST:PORT.")] = None,
    home: HomeOption = None,
) -> None:
    """Serve the Jobs API and the pages, and run the home's jobs."""
    from headrace.app import server
    from headrace.app.settings import load_settings
    from headrace.cli.serving import announce

    settings = load_settings(home=home, host=host, port=port, slots=slots, database=database, ray=ray)
    server.serve(settings, lambda ready: announce(settings, ready))


@app.command(context_settings={"allow_extra_args": True, "ignore_unknown_options": True})
def ray(context: typer.Context) -> None:
    """Run a Ray head or node that calls no outside service. The flags are those of `ray start`."""
    from headrace.executors.ray.starting import run_ray

    run_ray(context.args)


@app.command()
def ui(
    port: Annotated[int, typer.Option(min=0, max=65535, metavar="N", help="The port. 0 takes a free one.")] = 0,
    browser: Annotated[bool, typer.Option(help="Open the pages in a browser.")] = True,
    home: HomeOption = None,
) -> None:
    """Look at the home's jobs and runs in a browser. It fires no trigger."""
    from headrace.app.settings import load_settings
    from headrace.cli.viewing import show_pages

    show_pages(load_settings(home=home), port, in_browser=browser)


@app.command()
def backup(
    destination: Annotated[Path, typer.Argument(help="A new folder, outside the home.")], home: HomeOption = None
) -> None:
    """Copy a home, also while it is in use. To restore, serve the copy."""
    from headrace.app.settings import load_settings
    from headrace.cli.backing_up import take_backup

    take_backup(load_settings(home=home), destination)


@app.command()
def migrate(
    to: Annotated[str | None, typer.Option(metavar="URL", help="An empty PostgreSQL database, for the state.")] = None,
    shared: Annotated[
        Path | None, typer.Option(metavar="FOLDER", help="An empty folder, for tables, volumes, files and logs.")
    ] = None,
    home: HomeOption = None,
) -> None:
    """Move a home that is not in use to PostgreSQL, to a shared folder, or both."""
    from headrace.app.settings import load_settings
    from headrace.cli.migrating import migrate_home

    migrate_home(load_settings(home=home), to, shared)


def main() -> None:
    # At the default of 700, the collector takes a fifth of a command's start.
    gc.set_threshold(50_000)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    try:
        app(prog_name="headrace")
    except HeadraceError as error:
        for line in getattr(error, "diagnostics", [f"error: {error}"]):
            print(line, file=sys.stderr)
        sys.exit(2)
    finally:
        # Otherwise the exit would spend a quarter of a second collecting what is about to go anyway.
        gc.freeze()
