"""`dlt`, which on Databricks too can be imported only in a pipeline."""

raise ImportError("Headrace does not support Lakeflow pipelines, which `import dlt` is for.", name="dlt")
