"""How many cores there are to use."""


def usable_cores() -> int:
    """Those that this process may run on, or fewer where a container has a CPU quota."""
    from joblib import cpu_count

    return int(cpu_count())
