pytest_plugins = ["tests.fixtures.program", "tests.fixtures.models", "tests.fixtures.servers"]
