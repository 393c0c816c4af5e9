"""A browser's session: its token, sealed, so that the cookie opens the pages and never the API."""

import base64
import hmac

from cryptography.fernet import Fernet, InvalidToken

from headrace.model.records import Workspace

LIFETIME_SECONDS = 30 * 86_400


def cookie_name(workspace: Workspace) -> str:
    """Browsers share cookies between ports, and two homes may be served on one host."""
    return f"headrace_{workspace.workspace_id}"


def seal(workspace: Workspace, token: str) -> str:
    return _cipher(workspace).encrypt(token.encode()).decode()


def token_in(workspace: Workspace, session: str) -> str:
    """Empty for a session that is forged or too old."""
    try:
        return _cipher(workspace).decrypt(session.encode(), LIFETIME_SECONDS).decode()
    except InvalidToken:
        return ""


def csrf_token(workspace: Workspace, token: str) -> str:
    """What a page sends with each change. Another site can make a browser send its cookie, but cannot read this."""
    return _sign(workspace, f"csrf {token}").hex()


def _cipher(workspace: Workspace) -> Fernet:
    return Fernet(base64.urlsafe_b64encode(_sign(workspace, "sessions")))


def _sign(workspace: Workspace, text: str) -> bytes:
    return hmac.digest(workspace.signing_key.encode(), text.encode(), "sha256")
