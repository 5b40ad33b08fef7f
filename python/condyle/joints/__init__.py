"""joints."""

__all__: list[str] = []
