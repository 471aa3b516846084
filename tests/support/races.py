"""Puts one call in the middle of another."""


def meanwhile(monkeypatch, owner, name, change):
    """Makes the change once, just after the named function has run."""
    original, pending = getattr(owner, name), [change]

    def interrupted(*arguments):
        result = original(*arguments)
        while pending:
            pending.pop()(result)
        return result

    monkeypatch.setattr(owner, name, interrupted)
