"""Each module has `run()`, which yields a `harness.Result` for each row of its table."""
