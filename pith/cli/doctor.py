"""`pith doctor`."""

from pith.cli.options import AsJson


def doctor(*, as_json: AsJson = False) -> int:
    """Check the settings, bots, models, database, Redis and cache, and give the fix for each failure.

    It is safe beside a running bot, and makes one tiny call to each model. Exits with 1 if a check fails.
    """
    import json
    from contextlib import closing
    from dataclasses import asdict

    from gateway.settings.files import default_home
    from pith.checkups.doctor import examine

    findings = []
    with closing(examine(default_home())) as checks:
        for finding in checks:
            findings.append(finding)
            if not as_json:
                finding.show()
    healthy = all(finding.verdict != "failed" for finding in findings)
    if as_json:
        print(json.dumps({"ok": healthy, "checks": [asdict(finding) for finding in findings]}, indent=2))
    return 0 if healthy else 1
