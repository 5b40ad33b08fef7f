"""measurements."""

__all__: list[str] = []
