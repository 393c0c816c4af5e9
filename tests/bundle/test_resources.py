import pytest

from tests.bundle.folder import job, task

LAKEHOUSE = """
    resources:
      schemas:
        sales: {catalog_name: main, name: sales}
      volumes:
        landing: {catalog_name: main, schema_name: sales, name: landing}
        foreign: {catalog_name: other, schema_name: sales, name: foreign}
      jobs:
        nightly:
          name: ${resources.schemas.sales.id}
          description: ${resources.volumes.landing.volume_path}
"""


@pytest.mark.parametrize(
    ("extra", "schema"),
    [
        ("", "sales"),
        ("targets: {dev: {mode: development}}", "dev_ann_lee_sales"),
        ("presets: {name_prefix: '[qa] '}", "qa_sales"),
        # As in the official CLI, which trims the underscore.
        ("presets: {name_prefix: qa_}", "qasales"),
        ("targets: {dev: {mode: development}}\nexperimental: {skip_name_prefix_for_schema: true}", "sales"),
    ],
)
def test_a_volume_follows_its_schemas_prefix(folder, extra, schema):
    bundle = folder.load(LAKEHOUSE, extra)
    assert bundle.schemas == [{"catalog_name": "main", "name": schema}]
    assert [(each["schema_name"], each["name"]) for each in bundle.volumes] == [
        (schema, "landing"),
        ("sales", "foreign"),
    ]
    settings = folder.settings()
    assert settings["name"].endswith(f"main.{schema}")
    assert settings["description"] == f"/Volumes/main/{schema}/landing"


def test_a_jobs_id_is_filled_in_at_deployment(folder):
    bundle = folder.load(task("run_job_task:\n  job_id: ${resources.jobs.child.id}") + "    child: {name: child}")
    (validated,) = bundle.config["resources"]["jobs"]["nightly"]["tasks"]
    (deployed,) = bundle.jobs({"nightly": 1, "child": 42})["nightly"]["tasks"]
    assert validated["run_job_task"] == {"job_id": "${resources.jobs.child.id}"}
    assert deployed["run_job_task"] == {"job_id": 42}


def test_a_resource_of_another_type_gets_a_placeholder_id(folder):
    uses = task("pipeline_task:\n  pipeline_id: ${resources.pipelines.etl.id}")
    settings = folder.settings(uses + "  pipelines: {etl: {name: etl}}  # warning: does not create pipelines")
    assert settings["tasks"][0]["pipeline_task"]["pipeline_id"].isdigit()


@pytest.mark.parametrize(
    "text",
    [
        "resources: {schemas: {a: {name: a}}}  # error: needs a 'catalog_name'",
        "resources: {schemas: {a: {catalog_name: main, name: a.b}}}  # error: not a valid name",
        "resources: {schemas: {a: {catalog_name: main, name: a`b}}}  # error: not a valid name",
        "resources: {volumes: {a: {catalog_name: a, schema_name: b, name: ../c}}}  # error: not a valid name",
        "resources: {volumes: {a: {catalog_name: a, schema_name: b, name: c, volume_type: X}}}  # error: MANAGED",
        "resources: {jobs: {'${bundle.name}': {name: a}}}  # error: cannot hold a reference",
        "resources:\n  jobs:\n    nightly:  # error: is empty",
        task("run_job_task:\n  job_id: ${resources.jobs.nigtly.id}  # error: Did you mean 'nightly'?"),
        task("run_job_task:\n  job_id: ${resources.jobs.nightly.id}  # error: in a cycle"),
        job("permissions: [{level: IS_OWNER, user_name: a}, {level: IS_OWNER, user_name: b}]  # error: one owner"),
        job("permissions: [{level: CAN_RUN, user_name: a}]  # error: CAN_MANAGE_RUN"),
        job("run_as: {user_name: a, service_principal_name: b}  # error: exactly one"),
        job("name: a") + "run_as: {user_name: ''}  # error: exactly one",
        job("tasks: [{task_key: a, spark_python_task: {python_file: /a.py}}]  # error: needs one of environment_key"),
    ],
    ids=lambda text: text.partition("# error: ")[2].strip(),
)
def test_bad_resources(folder, text):
    folder.refuses(text)


def test_every_fault_is_reported_in_one_pass_at_its_own_line(folder):
    text = """
        permissions: [{level: CAN_VIEW}]  # warning: has none of user_name
        schedule:  # warning: UTC is assumed
          quartz_cron_expression: 0 6 * * *  # error: 6 or 7 fields
        tasks:
          - task_key: z_loop
            max_retries: 2  # error: It belongs on the nested task
            for_each_task:
              inputs: ${var.unset}
              task:
                task_key: step
                retry_count: 2  # warning: Did you mean 'max_retries'?
                notebook_task:
                  notebook_path: absent.py  # error: does not exist
                  base_parameters: ${var.undeclared}  # error: no variable 'undeclared'
          - task_key: a_first
            timeout_seconds: ${var.unset}
            run_if: ALWAYS  # error: 'ALL_DONE'
            job_cluster_key: big  # error: not defined in job_clusters
            depends_on:
              - task_key: nowhere  # error: 'nowhere', which does not exist
              - task_key: a_first  # error: cycle
            notebook_task:  # error: Missing required field
              base_parameters:
                day: '{{job.parameters.day}}'  # error: no parameter 'day'
    """
    folder.write("resources/job.yml", job(text))
    folder.refuses("include: [resources/*.yml]\nvariables:\n  unset:  # error: has no value")


def test_a_task_that_cannot_be_read_causes_no_echo(folder):
    text = """
        tasks:
          - ${var.undeclared}  # error: no variable
          - {task_key: b, depends_on: [{task_key: a}], notebook_task: {notebook_path: /n}}
    """
    folder.refuses(job(text))


@pytest.mark.parametrize(
    "text",
    [
        "catalogs: {a: {name: a, grants: [{privileges: [SELECT]}]}}  # error: needs a 'principal'",
        "catalogs: {a: {name: a, grants: [{principal: b, privileges: ['SELECT, MODIFY']}]}}  # error: not a privilege",
        "secret_scopes: {a: {backend_type: DATABRICKS}}  # error: needs a 'name'",
    ],
)
def test_bad_grants_and_scopes(folder, text):
    folder.refuses(f"resources:\n  {text}")


def test_a_scope_permission_of_an_unknown_level_gives_nothing(folder):
    scope = "{name: a, permissions: [{level: VIEW, group_name: users}]}"
    bundle = folder.load(f"resources: {{secret_scopes: {{a: {scope}}}}}  # warning: READ, WRITE, MANAGE")
    assert bundle.secret_scopes == {"a": []}
