"""Keeping the keys, passwords and tokens of an address out of everything that we print or store."""

import re

# A password may hold any sign, even one that should have been escaped, so only a port tells `host:` from
# `user:`. A bucket has no port. `pathlib` leaves one slash of the two.
_PASSWORD = r"[^\s/@:\[]*:(?!\s)(?:[^@\n]*@)(?:[^\s/?]*@)?"
_PORT = r"[^\s/@:]*:\d+(?![\w@+=%-])"
_CREDENTIALS = re.compile(
    rf"""
    \b(?P<bucket>(?:s3[an]?|gc?s)://?){_PASSWORD}
    | (?P<server>(?<=[a-z0-9]{{2}})://?)(?!{_PORT}){_PASSWORD}
    | \b(?P<public>(?:abfss?|hdfs|viewfs|gc?s)://[^\s/@:]*@)  # a container, a user's name or "anonymous"
    | (?P<token>://)[^\s/?]*@
    """,
    re.IGNORECASE | re.VERBOSE,
)
_QUERY = re.compile(
    r"(?P<place>(?P<web>\bhttps?)?(?<=[a-z0-9]{2}):/[^\s?]*(?: [^\s?]+)*?)\?(?P<options>\S*[^\s'\").,:])",
    re.IGNORECASE,
)
# Arrow's options that say where and how to connect. Any other may be a signature or a token.
_PUBLIC_OPTION = re.compile(
    r"(region|scheme|endpoint_override|location|project_id|retry_limit_seconds|smart_defaults|allow_\w+|tls_\w+"
    r"|(blob|dfs)_storage_authority|credential_kind|enable_tls|user|replication|buffer_size|default_block_size)"
    r"=(?!.*(@|%40)).*"
)
# A web address may be an item's id, so there an option stays unless its name suggests a secret.
_SECRET_NAME = re.compile(r"sig|token|key|secret|pass|pwd|credential|auth|session", re.IGNORECASE)


def without_secrets(text: str) -> str:
    """The text, with the credentials and any doubtful query options taken out of each URI in it.

    An `@` in a URI's path stays, as it is part of a file's name.
    """
    text = _CREDENTIALS.sub(lambda found: found[found.lastgroup or 0], text)
    return _QUERY.sub(_with_public_options, text)


def holds_secret(value: object) -> bool:
    """Whether an option's value is an address that must not be stored."""
    return isinstance(value, str) and without_secrets(value) != value


def _with_public_options(address: re.Match[str]) -> str:
    def is_public(option: str) -> bool:
        if address["web"]:
            return not _SECRET_NAME.search(option.partition("=")[0])
        return bool(
            _PUBLIC_OPTION.fullmatch(option) or re.fullmatch(r"[?*]*(\.\w+)+", option)
        )  # or a glob's end

    public = "&".join(filter(is_public, address["options"].split("&")))
    return address["place"] + (public and f"?{public}")
