"""Refusals that the service answers with a status of their own."""

from pickglass.errors import PickglassError


class NotFoundError(PickglassError):
    """A roll, defect or revision that does not exist."""


class ConflictError(PickglassError):
    """A request that contradicts what is on record."""


class StorageError(PickglassError):
    """The records cannot be read or written. Nothing was changed."""
