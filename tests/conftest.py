import pytest

pytest_plugins = ["tests.fixtures.program", "tests.fixtures.models", "tests.fixtures.servers"]


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """A test that did not run has proved nothing."""
    report = yield
    if report.skipped:
        report.outcome = "failed"
    return report
