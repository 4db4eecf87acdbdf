from hypothesis import settings

settings.register_profile("quick", derandomize=True, deadline=None, database=None)
settings.load_profile("quick")

pytest_plugins = ["tests.support.gitea", "tests.support.postgres", "tests.support.world"]
