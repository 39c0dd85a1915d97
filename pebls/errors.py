"""The errors that pebls expects. Each message is one line: where, what was found, what to do."""


class PeblsError(Exception):
    """Anything that the user can put right."""


class InputError(PeblsError, ValueError):
    """A file or a record cannot be read, or does not fit the model."""


class SettingError(PeblsError, ValueError):
    """A setting or an option is out of range, or does not suit the data."""


class NotFoundError(PeblsError, LookupError):
    """No dataset, model, run, feature or exemplar goes by that name."""


class ConflictError(PeblsError):
    """Going on would overwrite something."""


class StoreError(PeblsError):
    """The store cannot be opened, read or written."""


class OutputError(PeblsError):
    """A result cannot be written."""


class Cancelled(PeblsError):
    """Raised by a progress callback to stop a job before it stores anything."""
