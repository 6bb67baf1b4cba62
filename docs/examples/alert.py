"""Turn a failed gate into an alert. Run it once, against your server: python alert.py URL"""

import sys

from prefect.automations import Automation
from prefect.blocks.notifications import CustomWebhookNotificationBlock
from prefect.events.actions import SendNotification
from prefect.events.schemas.automations import EventTrigger

# Any of Prefect's notification blocks will do: Slack, Teams, e-mail, PagerDuty.
webhook = CustomWebhookNotificationBlock(
    name="foldwise", url=sys.argv[1], json_data={"text": "{{subject}} {{body}}"}
)

Automation(
    name="A foldwise gate failed",
    trigger=EventTrigger(expect={"foldwise.gate.failed"}, posture="Reactive", threshold=1),
    actions=[
        SendNotification(
            block_document_id=webhook.save("foldwise-alerts", overwrite=True),
            subject="{{ event.resource.name }} failed a gate.",
            body="{{ event.payload.gates | join(' ') }} Report: {{ event.payload.report }}",
        )
    ],
).create()
