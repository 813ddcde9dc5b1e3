"""What the tests of several commands share."""

import json


def upgrade(project, *arguments):
    file = project.folder / "upgrade.json"
    file.unlink(missing_ok=True)
    ran = project.call("upgrade", f"--json={file}", *arguments)
    document = json.loads(file.read_text()) if file.exists() else {}
    return ran._replace(results=document.get("results")), document.get("upgrade")
