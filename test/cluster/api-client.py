"""Uses adkeep through a client that was generated from its OpenAPI description, and prints what it saw."""
import json
import sys

from adkeep_client import AuthenticatedClient
from adkeep_client.api.default import get_calls, get_status, post_reports
from adkeep_client.models import PostReportsReport

client = AuthenticatedClient(base_url=sys.argv[1], token=sys.argv[2])
report = PostReportsReport.from_dict({"date": "2026-01-02", "unit_id": "from-python", "cost": 12.5, "signals": {"declined": True}})
receipt = post_reports.sync(client=client, body=[report])
calls = get_calls.sync(client=client, all_="true", limit=3)
status = get_status.sync(client=client)
print(json.dumps({"stored": receipt.stored, "calls": [call.advertiser_id for call in calls.items], "closed": status.closed_through}))
