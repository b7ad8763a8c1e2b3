"""Read the values of options."""


def listed(values: tuple[str, ...]) -> list[str] | None:
    """The words of an option that may be repeated or hold commas; None if it was not given.

    >>> listed(("phones, speech", "changes"))
    ['phones', 'speech', 'changes']
    """
    return ",".join(values).replace(",", " ").split() if values else None
