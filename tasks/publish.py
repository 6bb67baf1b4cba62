"""Show a finished run in the Prefect UI, and announce its failed gates."""

import base64

from foldwise.schemas.result import Batch, Run
from foldwise.tasks.render.files import main_plot_png
from foldwise.tasks.render.markdown import batch_markdown, run_markdown
from foldwise.tasks.render.tables import display_rows
from foldwise.tasks.tracking import artifact_key, is_tracked, server_may_be_gone, task

GATE_FAILED = "foldwise.gate.failed"


@task("publish", after="result")
def publish(result: Run | Batch) -> None:
    if not is_tracked():
        return
    from prefect.artifacts import create_markdown_artifact, create_table_artifact
    from prefect.events import emit_event

    name, path = result.info.name, str(result.run_dir / "report.html")
    markdown = run_markdown(result) if isinstance(result, Run) else batch_markdown(result)
    with server_may_be_gone():
        create_markdown_artifact(markdown, artifact_key(name, "verdict"), result.verdict)
        if isinstance(result, Run):
            create_table_artifact(display_rows(result), artifact_key(name, "report"), "The report table")
            image = base64.b64encode(main_plot_png(result)).decode()
            plot = f"![Scores with their intervals](data:image/png;base64,{image})"
            create_markdown_artifact(plot, artifact_key(name, "plot"), "Scores with their intervals")
    if isinstance(result, Run) and result.failed_gates:
        emit_event(
            GATE_FAILED,
            resource={"prefect.resource.id": f"foldwise.study.{name}", "prefect.resource.name": name},
            payload={"gates": result.failed_gates, "verdict": result.verdict, "report": path},
        )
