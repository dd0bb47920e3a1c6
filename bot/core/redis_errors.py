"""Put what is wrong with Redis into words. The client is imported late, since it slows a command's start."""

REFUSALS = {
    "OOM": "Redis is full: raise its maxmemory or erase data, or make room on the embedded one's disk",
    "MISCONF": "Redis cannot write to its disk: make room there",
}


def describe_trouble(error: object) -> str:
    """Say that Redis is away, full or out of disk, or nothing if the error is of another kind."""
    if isinstance(error, BaseExceptionGroup):
        troubles = [describe_trouble(each) for each in error.exceptions]
        return troubles[0] if all(troubles) else ""
    if not isinstance(error, Exception):
        return ""
    from redis import exceptions

    if isinstance(error, exceptions.ConnectionError | exceptions.TimeoutError):
        return f"Redis cannot be reached: {error}"
    return REFUSALS.get(error.status_code or "", "") if isinstance(error, exceptions.ResponseError) else ""


def is_disk_full(error: Exception) -> bool:
    return describe_trouble(error) == REFUSALS["MISCONF"]
