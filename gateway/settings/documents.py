"""Settings for the operator's documents."""

from gateway.settings.section import Section


class DocumentSettings(Section):
    chats: tuple[str, ...] = ()
    """Chats in which everyone may search the documents, as ID or PLATFORM:ID. Admins always may, in private."""
