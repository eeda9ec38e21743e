"""The fleet page of 200 simulated pumps with a year of 10-minute rows: its size, and time to open.

python -m benchmarks.fleet_page
"""

import shutil
import tempfile
import time
from pathlib import Path

from playwright.sync_api import sync_playwright

from wearsift import Monitor
from wearsift.monitoring.simulation import pump_fleet
from wearsift.report.fleet.page import write_fleet_report

PUMPS, HISTORY, YEAR = 200, 500, 8760  # hours
OFFLINE = "background-networking component-update sync quic gpu"


def write(path: Path) -> None:
    life = {"per_hour": 6, "shifts": True, "lag": 1.5}
    monitor = Monitor(asset="pump", time="timestamp", conditions=["load"], ignore=["fault"])
    monitor.fit(pump_fleet(PUMPS, HISTORY, 0, **life))
    found = monitor.score(pump_fleet(PUMPS, YEAR, 0.01, start=HISTORY, **life), curves=True)
    write_fleet_report(path, found)


def seconds_to_open(path: Path) -> float:
    """Until the first machine's curves are drawn; the best of three."""
    flags, seconds = ["--no-first-run", *(f"--disable-{name}" for name in OFFLINE.split())], []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=flags)
        for _ in range(3):
            tab, start = browser.new_page(), time.perf_counter()
            tab.goto(path.as_uri())
            tab.wait_for_selector(".drawn")
            seconds.append(time.perf_counter() - start)
            tab.close()
    return min(seconds)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        write(page := Path(folder, "fleet.html"))
        print(f"{page.stat().st_size / 1e6:.1f} MB; open in {seconds_to_open(page):.1f} s")
