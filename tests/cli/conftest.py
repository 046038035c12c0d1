from command_runner import command_fixture  # noqa: F401
